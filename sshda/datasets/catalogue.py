"""The public tasks, by name."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from sshda.datasets import features, frames
from sshda.datasets.download import download
from sshda.datasets.task import Task
from sshda.source import Source

DOMAINS = features.DOMAINS | frames.DOMAINS

_SETS = {
    "office_caltech10": (
        "Office-Caltech",
        "Saenko et al. 2010; Griffin et al. 2007; Gong et al. 2012; Donahue et al. 2014",
    ),
    "office31": ("Office-31", "Saenko et al. 2010; Li et al. 2014"),
    "mfeat": ("UCI Multiple Features", "Duin"),
    "cub10": ("CUB birds", "Wah et al. 2011"),
    "reuters1200": ("Reuters news", "Amini, Usunier and Goutte 2009; Grimal 2012"),
    "wikipedia": ("Wikipedia articles", "Rasiwasia et al. 2010"),
    "bbcsport": ("BBC Sport", "Greene and Cunningham 2006"),
    "leaves100": ("100 plant species", "Mallah, Cope and Orwell 2013"),
    "digits": ("Handwritten digits", "Alpaydin and Alimoglu; LeCun, Cortes and Burges"),
    "heart": ("Heart disease", "Janosi, Steinbrunn, Pfisterer and Detrano 1989"),
    "student": ("Students' grades", "Cortez and Silva 2008"),
    "income": ("Census income", "Becker and Kohavi 1996; Lane and Kohavi 2000"),
    "gas_drift": ("Gas sensor drift", "Vergara et al. 2012"),
    "nsl_kdd": ("NSL-KDD network attacks", "Tavallaee et al. 2009"),
    "defects": ("NASA software defects", "Shepperd et al. 2013"),
    "mice_protein": ("Mouse protein expression", "Higuera, Gardiner and Cios 2015"),
    "covertype": ("Forest cover", "Blackard, Dean and Anderson 1998"),
    "penguins": ("Palmer penguins", "Gorman, Williams and Fraser 2014"),
    "dry_bean": ("Dry beans", "Koklu and Ozkan 2020"),
    "satimage": ("Landsat soils", "Srinivasan 1993"),
    "pancreas": ("Pancreas cells", "Wang et al. 2016; Xin et al. 2016"),
}


class Entry(NamedTuple):
    """Two domains of one data set. `paired` ones describe the same objects, row by row."""

    data: str
    source: str
    target: str
    paired: bool = False
    splits: Callable[[features.Files], list[Any]] | None = None
    splits_credit: str = ""


def _with_ten_splits(source: str, target: str) -> Entry:
    splits = partial(features.wang_breckon_splits, source.partition("_")[0], target.partition("_")[0])
    return Entry("office_caltech10", source, target, False, splits, "; splits by Wang and Breckon 2022")


GROUPS = {
    "suite": {
        "surf>decaf": _with_ten_splits("amazon_surf", "webcam_decaf6"),
        "decaf>surf": _with_ten_splits("webcam_decaf6", "amazon_surf"),
        "surf>gnet": Entry("office_caltech10", "caltech_surf", "amazon_googlenet"),
        "office31": Entry("office31", "amazon_surf800", "dslr_surf600", splits=features.li_splits),
        "fou>pix": Entry("mfeat", "fou", "pix", paired=True),
        "fac>kar": Entry("mfeat", "fac", "kar", paired=True),
        "text>bird": Entry("cub10", "text_doc2vec", "image_googlenet", paired=True),
        "bird>text": Entry("cub10", "image_googlenet", "text_doc2vec", paired=True),
        "en>sp": Entry("reuters1200", "en", "sp", paired=True),
        "wiki": Entry("wikipedia", "image_sift128", "text_lda10", paired=True),
        "sport": Entry("bbcsport", "seg1", "seg2", paired=True),
        "leaves": Entry("leaves100", "texture", "margin", paired=True),
        "pen>mnist": Entry("digits", "pendigits", "mnist_test"),
    },
    "tables": {
        "heart": Entry("heart", "cleveland", "hungary"),
        "student": Entry("student", "portuguese_GP", "portuguese_MS"),
        "income": Entry("income", "adult", "census_kdd"),
        "gas": Entry("gas_drift", "batch2", "batch9"),
        "kdd": Entry("nsl_kdd", "train", "test"),
        "defects": Entry("defects", "nasa_jm1", "nasa_pc4"),
        "mice": Entry("mice_protein", "control", "ts65dn"),
        "cover": Entry("covertype", "comanche_peak", "rawah"),
        "penguins": Entry("penguins", "male", "female"),
        "beans": Entry("dry_bean", "all", "all", paired=True),
        "satimage": Entry("satimage", "all", "all", paired=True),
        "pancreas": Entry("pancreas", "xin", "wang"),
    },
}
_TASKS = GROUPS["suite"] | GROUPS["tables"]


def list_tasks(group: str | None = None) -> list[str]:
    """The names that `fetch_task` takes. Nothing is downloaded.

    Parameters
    ----------
    group : {"suite", "tables"}, optional
        The 13 tasks between matrices of unlike features, or the 12 between tables. By default, both.

    Examples
    --------
    >>> list_tasks("tables")[:3]
    ['heart', 'student', 'income']
    """
    if group is not None and group not in GROUPS:
        raise ValueError(f"No group is named {group!r}. Choose from {', '.join(GROUPS)}.")
    return list(_TASKS if group is None else GROUPS[group])


def fetch_task(name: str, *, cache: str | os.PathLike[str] | None = None) -> Task:
    """A public task, downloaded on first use. It needs the extra `sshda[data]`.

    Every file is pinned by its commit and its SHA-256. The data belongs to those in the task's `credit`: cite them.

    Parameters
    ----------
    name : str
        One of `list_tasks()`.
    cache : path, optional
        The folder for the files. By default, that in the environment variable SSHDA_CACHE, or else the system's folder
        for the user's caches.

    Returns
    -------
    Task
        Every row is labelled. The suite's features are float32 as published, unscaled, and the tables are pandas
        frames.

    Raises
    ------
    OSError
        If a file cannot be downloaded, or is not the one that is pinned. The cache is left as it was.
    """
    if name not in _TASKS:
        raise ValueError(f"No task is named {name!r}. Choose from {', '.join(_TASKS)}.")
    entry, files = _TASKS[name], partial(download, folder=cache)
    (X, y), source = (DOMAINS[f"{entry.data}/{domain}"](files) for domain in (entry.target, entry.source))
    title, credit = _SETS[entry.data]
    return Task(
        X,
        y,
        Source(*source),
        entry.paired,
        truth=y,
        splits=entry.splits(files) if entry.splits else (),
        name=name,
        about=title if entry.source == entry.target else f"{title}, from {entry.source} to {entry.target}",
        credit=credit + entry.splits_credit,
    )
