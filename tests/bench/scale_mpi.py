"""A quick check, real MPI included, over healthy clusters of network namespaces. It needs root."""

import argparse
import sys

from lab.cluster import Cluster


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[16, 32, 64])
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--mbit", type=int, default=50, help="two cores must keep all the links full at once")
    options = parser.parse_args()
    print("| Nodes | Verdict | s | MPI ranks | Connections | Record, MB |\n" + "| --- " * 6 + "|")
    sound = True
    for size in options.nodes:
        cluster = Cluster(size, mbit=options.mbit)
        try:
            cluster.start_agents()
            for _ in range(options.runs):
                answer = cluster.check("--timeout", "100")
                values = {m["name"]: m["value"] for r in answer.record["results"] for m in r["measurements"]}
                print(
                    f"| {size} | {answer.record['verdict']} | {answer.seconds:.1f} | {values.get('ranks', 0)} "
                    f"| {values.get('connections', 0)} | {len(answer.out) / 1e6:.2f} |",
                    flush=True,
                )
                for finding in answer.record["findings"][:5]:
                    print(f"  {finding['severity']} {finding['id']}: {finding['evidence']}", file=sys.stderr)
                sound &= answer.code == 0
        finally:
            cluster.close()
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
