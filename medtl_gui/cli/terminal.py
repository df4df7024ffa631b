"""Progress as a terminal shows it: notes on stdout, and a bar where stderr is a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from medtl_gui.base.progress import Event, Note, Progress, Step, TimeLeft, spoken_duration


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    layout = "{desc} {percentage:3.0f}%|{bar:24}|{postfix}"
    with tqdm(disable=None, leave=False, miniters=0, bar_format=layout) as bar:

        def show(event: Event) -> None:
            match event:
                case Step(stage, done, total):
                    bar.set_description_str(stage, refresh=False)
                    bar.total, bar.n = total or 1, done
                    bar.update(0)
                case TimeLeft(seconds):
                    bar.set_postfix_str(f"about {spoken_duration(seconds)} left", refresh=False)
                case Note(text):
                    with bar.external_write_mode():
                        print(text, flush=True)

        yield Progress(show)
