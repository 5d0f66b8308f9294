"""One study, from its file to its report."""

import time
from contextlib import closing

from gaitray.cluster.events import Event, Failed, Listener
from gaitray.data import check
from gaitray.display import Display
from gaitray.errors import UnfinishedError
from gaitray.jobs.runner import REMARKS
from gaitray.results.examples import write_examples
from gaitray.results.folder import DATA_CHECK, OutputFolder
from gaitray.results.index import Index
from gaitray.results.progress import Progress
from gaitray.results.tables import Results
from gaitray.spec.study import Source, read_study
from gaitray.store.usage import record_use
from gaitray.tracking.process import TrackerProcess
from gaitray.workflows.execute import execute
from gaitray.workflows.options import Options
from gaitray.workflows.plan import folder_of, plan_study
from gaitray.workflows.publish import is_published, publish


def run(source: Source, options: Options) -> tuple[Results, str]:
    """Runs whatever is missing. Returns the results and a summary of the findings."""
    study, display = read_study(source), Display()
    folder = folder_of(study, options)
    tracker = TrackerProcess(folder, options.tracking_uri, display.tell)
    with folder.claimed(), closing(tracker):
        plan, progress = plan_study(study, folder, options, cached=True)
        index, store = progress.index, progress.store
        folder.adopt(index, named=options.out is not None)
        record_use(store, folder.user_of(index), str(folder.path), plan.stored_keys())
        check.write_items(plan.cohort.findings, folder.path / DATA_CHECK)
        if progress.missing or not is_published(folder, progress):
            progress = progress.verified()
            for backbone in study.backbones.values():  # stored results of bad weights are bad too
                backbone.model.check(study.file.data.size)
        told = [check.summary(plan.cohort.findings), *plan.cohort.splits.gaps[:10], str(progress)]
        display.tell("\n".join(told))
        if progress.missing:
            tracker.before_sweep()
            tracker.follow(progress.stored)
            with closing(_FailureLog(folder, index)) as failures:
                listeners: list[Listener] = [failures, tracker]
                tally = execute(plan, progress.missing, store, folder, options, display, listeners)
            display.tell("Writing the tables, the report and MLflow's runs.")
            progress = Progress(index, store, progress.stored | tally.done)
        write_examples(plan, progress, folder.path / "examples")
        summary = publish(folder, progress, tracker)
    results = Results(folder.path)
    if remarks := results.record.provenance.get(REMARKS):
        display.tell(remarks)
    if progress.missing:
        raise UnfinishedError(f"{summary}\n\n{progress}")
    return results, summary


class _FailureLog:
    """Keeps the reasons for failures in the plan, for `status` and the report."""

    def __init__(self, folder: OutputFolder, index: Index) -> None:
        self._folder, self._index, self._saved, self._due = folder, index, 0, 0.0

    def __call__(self, event: Event) -> None:
        if isinstance(event, Failed) and event.final:
            self._index.failures[event.key] = event.reason
        if time.monotonic() > self._due:  # one failure may take thousands of jobs with it
            self.close()

    def close(self) -> None:
        if len(self._index.failures) > self._saved:
            self._folder.save(self._index)
            self._saved, self._due = len(self._index.failures), time.monotonic() + 1
