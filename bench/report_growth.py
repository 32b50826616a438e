"""How the time of `transfer_report` grows. The target is at most 12 times as long on 10 times the rows.

    python -m bench.report_growth [--rows 8000] [--trials 2]

Seconds are CPU time. The report makes 18 more fits a trial if a source looks helpful, so their number is shown too.
"""

import argparse
from time import process_time

from sshda import transfer_report
from sshda.datasets import make_task
from sshda.study.verdict import SPREADING


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=8000)
    parser.add_argument("--trials", type=int, default=2)
    args = parser.parse_args()

    transfer_report(make_task(200, 100), trials=2)  # imports
    print("| target rows | fits | seconds | label spreading's share of the fits, % |\n|---|---|---|---|")
    times, counts = [], []
    for rows in (args.rows, 10 * args.rows):
        task, start = make_task(rows), process_time()
        fits = transfer_report(task, trials=args.trials).to_frame()
        times.append(process_time() - start)
        counts.append(len(fits))
        share = 100 * fits["seconds"][fits["method"] == SPREADING].sum() / fits["seconds"].sum()
        print(f"| {rows:,} | {len(fits)} | {times[-1]:.1f} | {share:.0f} |", flush=True)
    growth = times[1] / times[0]
    print(f"\n{growth:.1f} times as long, and {growth * counts[0] / counts[1]:.1f} times for each fit")


if __name__ == "__main__":
    main()
