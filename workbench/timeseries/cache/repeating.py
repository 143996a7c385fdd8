"""Which of the warnings that were stored with its rows a cached run gives."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from workbench.timeseries.cache.spans import gaps, within
from workbench.timeseries.cache.stitching import Claim
from workbench.timeseries.scope import Span
from workbench.timeseries.sources.remarks import Remark


def said_once(requests: Iterable[Iterable[Remark]]) -> list[Remark]:
    """What several requests all said is said once, as by one request for the whole range."""
    said: Counter[Remark] = Counter()
    for remarks in requests:
        said |= Counter(remarks)
    return list(said.elements())


def remarks_to_repeat(served: Sequence[Claim], fresh: Sequence[Remark]) -> list[Remark] | None:
    """Those that hold for the rows served, less the `fresh` ones; `None` if that is not known.

    One that names no rows holds where all of its request is served, or where it was just said.
    """
    spans: defaultdict[tuple[Remark, Span], list[Span]] = defaultdict(list)
    for span, piece in served:
        for remark in piece.remarks:
            spans[remark, remark.request].append(span)
    certain = {
        remark
        for (remark, request), parts in spans.items()
        if (within(parts, remark.span) if remark.span else not gaps(parts, request))
    }
    if any(not (remark.span or remark in certain or remark in fresh) for remark, _ in spans):
        return None
    stored = said_once(piece.remarks for _, piece in served)
    return [remark for remark in stored if remark in certain and remark not in fresh]
