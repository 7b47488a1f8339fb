"""All that happens between an edit and its result, for any toolkit."""

from functools import partial

from pam_seg._util.keywords import for_caller
from pam_seg.gui import wording
from pam_seg.gui.modes import Solver
from pam_seg.gui.refresher import Refresher, Update
from pam_seg.gui.saver import Saver, Store
from pam_seg.segmentation import Markup


class Controller:
    """Saves one image's hints as they change, and keeps a result that follows them.

    A view calls `edit`, and `poll` from a timer. Neither blocks, and nothing calls the view back.

    Parameters
    ----------
    markup : Markup
        The hints to start from.
    solver : callable
        A mode, such as `TheseObjects`.
    store : Store
    unit : str
        Of areas or volumes.

    Attributes
    ----------
    markup : Markup
    update : Update
        What is known of the present hints, as of the last `poll`.
    objects : Objects or None
        The newest to show: until the present hints have a mask, that of earlier ones.
    sampled : Objects or None
        Likewise, the newest that have a probability.
    """

    def __init__(self, markup: Markup, solver: Solver, store: Store, unit: str) -> None:
        self.markup, self._store, self._unit = markup, store, unit
        self._refresher, self._saver = Refresher(), Saver(store)
        self.update = Update()
        self.objects = self.sampled = self.update.objects
        self._save_wanted, self._told = False, ("", False)
        self.solve_with(solver)

    def edit(self, markup: Markup) -> None:
        """Take the hints as they stand; if they are new, save them and start on their result."""
        if not markup.same_as(self.markup):
            self.markup = markup
            self._saver.save_hints(markup)
            self.solve_with(self._solver)

    def solve_with(self, solver: Solver) -> None:
        """Start afresh in another mode, or with another model."""
        self._solver, self.update = solver, Update()
        self._refresher.request(partial(solver, self.markup))

    def save(self) -> None:
        """Save the hints now, and their result as soon as it is complete."""
        self._saver.save_hints(self.markup)
        self._save_wanted = True

    def poll(self, *, wait: bool = False) -> bool:
        """Take in the background's work, and tell whether there is anything new to show.

        With `wait`, let that work finish first.
        """
        if wait:
            self._refresher.wait()
        before, update = (self.update, self._told), self._refresher.latest
        self.update = update
        if update.objects is not None or update.final:
            self.objects = update.objects
        if update.final or (update.result is not None and update.result.probability is not None):
            self.sampled = update.objects
        if self._save_wanted and update.final:
            self._save_wanted = False
            if update.result is not None:
                self._saver.save_result(update)
        if wait:
            self._saver.wait()
        self._told = self.alarm, self.result_saved
        return before != (update, self._told)

    def flush(self) -> None:
        """Block until the hints, and a result that was asked for, are written."""
        self.poll(wait=self._save_wanted)
        self._saver.wait()

    def finish(self) -> None:
        """Complete what is being saved, and stop the threads.

        Raises OSError if something could not be written; hints then go to a temporary folder.
        """
        try:
            self.flush()
        finally:
            self._refresher.close()
            self._saver.close()

    @property
    def result_saved(self) -> bool:
        """Whether the store has the result of the present hints."""
        return self._saver.saved is self.update

    @property
    def alarm(self) -> str:
        """What has gone wrong, if anything."""
        return for_caller(self._saver.fault or self.update.error)

    @property
    def size(self) -> str:
        """The area or volume with its interval, in words; empty until it is known."""
        return wording.size(self.update, self._unit)

    @property
    def status(self) -> str:
        """What is being done, or what the user should do; empty if there is just a result."""
        if self.result_saved:
            return f"Saved in {self._store.hints_path.parent}"
        if self.update.final:
            return self.update.note
        waiting = "Saving when the probability is ready" if self._save_wanted else "Working..."
        return self.update.note or waiting
