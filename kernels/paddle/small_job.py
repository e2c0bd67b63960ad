"""What `--deep` runs under the job's own Python, which may be as old as 3.6.

With `run_check` it calls that. With a folder it is one rank of a launch, and notes its progress there.
"""

import ctypes
import os
import signal
import sys
import time

STARTED, COMPUTED, JOINED, TRAINED = 1, 2, 3, 4  # RealPaddleRun.Step
STEPS = 20
WIDTH = 64


def die_with_launcher() -> None:
    """The launcher puts each rank in a session of its own, out of reach of the worker's end."""
    set_parent_death_signal = 1
    launcher = os.getppid()
    ctypes.CDLL(None).prctl(set_parent_death_signal, int(signal.SIGKILL), 0, 0, 0)
    if os.getppid() != launcher:
        sys.exit("the launcher has gone")


def note(folder: str, step: int, on_gpu: bool = False) -> None:
    local = os.environ.get("PADDLE_LOCAL_RANK", "0")
    numbers = [os.environ.get(name, "0") for name in ("PADDLE_LOCAL_SIZE", "PADDLE_TRAINER_ID", "PADDLE_TRAINERS_NUM")]
    draft = os.path.join(folder, "draft." + local)
    with open(draft, "w") as file:
        print(*numbers, step, int(on_gpu), file=file)
    os.replace(draft, os.path.join(folder, "rank." + local))


def train(on_gpu: bool) -> None:
    """Each rank has its own data, so the replicas stay equal only if their gradients are really averaged."""
    import paddle

    rank, world = paddle.distributed.get_rank(), paddle.distributed.get_world_size()
    paddle.seed(rank + 1)
    layers = [paddle.nn.Linear(WIDTH, WIDTH), paddle.nn.ReLU(), paddle.nn.Linear(WIDTH, 1)]
    model = paddle.DataParallel(paddle.nn.Sequential(*layers))
    optimizer = paddle.optimizer.SGD(0.02, parameters=model.parameters())
    scaler = paddle.amp.GradScaler(enable=on_gpu, init_loss_scaling=128.0)
    inputs = paddle.randn([256, WIDTH])
    targets = inputs[:, :1] + 1
    losses = []
    for _ in range(STEPS):
        with paddle.amp.auto_cast(enable=on_gpu):
            loss = paddle.nn.functional.mse_loss(model(inputs).astype("float32"), targets)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        losses.append(loss.item())
    print(f"rank {rank} of {world}: the loss went from {losses[0]:.3f} to {losses[-1]:.3f}")
    if not losses[-1] < losses[0]:
        raise RuntimeError("the loss did not fall")
    if world == 1:
        return
    own = paddle.concat([weights.detach().flatten() for weights in model.parameters()])
    first, count = own.clone(), paddle.ones([1])
    paddle.distributed.broadcast(first, src=0)
    paddle.distributed.all_reduce(count)
    if count.item() != world:
        raise RuntimeError(f"an all-reduce of ones over {world} ranks gave {count.item()}")
    if not (own - first).abs().max().item() <= 1e-5:
        raise RuntimeError("this rank's weights differ from those of rank 0")


def be_rank(folder: str) -> None:
    die_with_launcher()
    note(folder, STARTED)
    import paddle

    on_gpu = paddle.get_device().startswith("gpu")
    ones = paddle.ones([WIDTH, WIDTH])
    if paddle.matmul(ones, ones).sum().item() != WIDTH**3:
        raise RuntimeError(f"a matrix product on {paddle.get_device()} is wrong")
    note(folder, COMPUTED, on_gpu)
    paddle.distributed.init_parallel_env()
    on_gpu = paddle.get_device().startswith("gpu")  # gloo moves a rank to the CPU
    note(folder, JOINED, on_gpu)
    train(on_gpu)
    note(folder, TRAINED, on_gpu)
    time.sleep(3600)  # until the worker ends it: a rank that left would take the store from slower ones


def run_check() -> None:
    import paddle

    paddle.utils.run_check()


if __name__ == "__main__":
    if sys.argv[1] == "run_check":
        run_check()
    else:
        be_rank(sys.argv[1])
