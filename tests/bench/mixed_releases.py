"""This build beside another release's `muster`, as agent and as coordinator, in one cluster. It needs root."""

import argparse
import sys
from pathlib import Path

from lab.cluster import HEAD, Cluster
from lab.program import MUSTER, run, wait_until


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other release's program")
    other = str(parser.parse_args().other.absolute())
    cluster = Cluster(4)
    codes = []
    try:
        cluster.start_agents(["n0", "n1"])
        for node in ("n2", "n3"):
            cluster.start(node, [other, "agent", "--listen", "0.0.0.0", "--insecure"])
        wait_until(lambda: all("listens on" in cluster.log(node) for node in cluster.nodes), "the agents listen")
        for coordinator in (MUSTER, other):
            answer = run(cluster.inside(HEAD, [coordinator, *cluster.command("check")[1:]]))
            print(f"With {coordinator} as the coordinator:\n{answer.out}{answer.err}")
            codes.append(answer.code)
    finally:
        cluster.close()
    return max(codes)


if __name__ == "__main__":
    sys.exit(main())
