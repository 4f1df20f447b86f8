"""What a container of the Kubeflow pipeline runs: TFX's own entry point, with failures reported.

Its first argument is the configuration as JSON, and the rest are TFX's.
"""

import sys

from pydantic import TypeAdapter
from tfx.orchestration.kubeflow.v2.container import kubeflow_v2_run_executor as entry_point

from components.settings import Job
from components.upkeep.ending import notify
from pipeline.cli.exits import exiting_plainly
from pipeline.cli.screen import showing_progress


def main() -> None:
    job, arguments = TypeAdapter(Job).validate_json(sys.argv[1]), sys.argv[2:]
    del sys.argv[1:]  # TFX's Beam executors would parse them as their own flags.
    with exiting_plainly(), showing_progress():
        try:
            entry_point.main(entry_point._parse_flags(arguments))
        except Exception as error:
            # Not recorded: a container cannot know whether a retry follows, and a record would take the run's number.
            notify(job, {"status": "failed", "reason": str(error).strip().partition("\n")[0]})
            raise


if __name__ == "__main__":
    main()
