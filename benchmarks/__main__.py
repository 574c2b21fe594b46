"""Print a Markdown table of each job's time, and linreg's speed-up over each peer."""

import argparse
import warnings

import linreg as lr
from benchmarks.absorbing import absorbing_jobs, long_panel_row
from benchmarks.autoregressive import autoregressive_jobs
from benchmarks.breaking import breaking_jobs
from benchmarks.checking import checking_jobs
from benchmarks.choosing import choosing_jobs
from benchmarks.cliffs import cliff_row, cliffs
from benchmarks.crowded import crowded_rows
from benchmarks.few_clusters import few_cluster_jobs
from benchmarks.fitting import feature_jobs, fit_jobs
from benchmarks.footprint import footprint_rows
from benchmarks.instrumenting import instrumenting_jobs
from benchmarks.interfaces import interface_jobs
from benchmarks.levels import level_jobs
from benchmarks.long_stream import long_stream_row
from benchmarks.many import many_jobs
from benchmarks.penalizing import penalizing_jobs
from benchmarks.quantiles import quantile_jobs
from benchmarks.reading import reading_jobs
from benchmarks.resampling import resampling_jobs
from benchmarks.resisting import resisting_jobs
from benchmarks.scaling import scaling_jobs
from benchmarks.surface import surface_jobs
from benchmarks.timing import measure, table_row
from benchmarks.validating import validating_jobs

GROUPS = {
    "fit": fit_jobs,
    "features": feature_jobs,
    "interfaces": interface_jobs,
    "reading": reading_jobs,
    "checking": checking_jobs,
    "breaking": breaking_jobs,
    "validating": validating_jobs,
    "choosing": choosing_jobs,
    "surface": surface_jobs,
    "many": many_jobs,
    "levels": level_jobs,
    "absorbing": absorbing_jobs,
    "clusters": few_cluster_jobs,
    "resampling": resampling_jobs,
    "instruments": instrumenting_jobs,
    "quantiles": quantile_jobs,
    "gls": autoregressive_jobs,
    "resisting": resisting_jobs,
    "penalized": penalizing_jobs,
    "scaling": scaling_jobs,
}
ALL_GROUPS = [*GROUPS, "footprint", "cliffs", "crowded"]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--group", choices=ALL_GROUPS, action="append")
    parser.add_argument("--match", default="", help="only the jobs whose name holds this text")
    parser.add_argument("--seed", type=int, default=0, help="for other data of the same shapes")
    options = parser.parse_args()
    warnings.simplefilter("ignore", lr.LinregWarning)
    print("| job | linreg | peer: speed-up |\n|---|---|---|")
    for group in options.group or ALL_GROUPS:
        if group == "footprint":
            print(*footprint_rows(options.seed), long_stream_row(options.seed), sep="\n")
            print(long_panel_row(options.seed))
            continue
        if group == "crowded":
            print(*crowded_rows(options.seed, options.match), sep="\n", flush=True)
            continue
        if group == "cliffs":
            for cliff in cliffs(options.seed):
                if options.match in cliff.name:
                    print(cliff_row(cliff), flush=True)
            continue
        for job in GROUPS[group](options.seed):
            if options.match in job.name:
                print(table_row(job, measure(job)), flush=True)


if __name__ == "__main__":
    main()
