"""What people call their columns."""

import re
from functools import lru_cache

from bayesfuse.trials.labels import means_h1


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_BARE_SCORES = _set("score scores llr lr")
_SCORES = _BARE_SCORES | _set("bf similarity distance sim dist cosine euclidean correlation probability logit plda")
_FIRST_SIDE = _set("enrol enroll enrolment enrollment claimed gallery modelid")
_SECOND_SIDE = _set("probe segment segmentid seg utterance utt query questioned")
_SOURCES = _set(
    "subject speaker spk person source user client participant donor patient identity individual writer author "
    "signer gun weapon firearm"
)
_TRIALS = _set("trial pair comparison")
_IDS = _set("id ids case item sample file filename doc") | _TRIALS | _SOURCES | _FIRST_SIDE | _SECOND_SIDE
# These also turn up in the names of systems (model_a, index_finger), so they count only as a whole name.
_ID_NAMES = _set("model reference ref test side")
_ROW_NAMES = _set("index idx row rownumber line no nr n number indexlevel unnamed") | {""}
# Words that say which side or which numbering, and nothing of what is named.
_QUALIFIERS = _FIRST_SIDE | _set(
    "id ids no nr number name a b x y left right first second bio ref reference test probe query questioned "
    "known true real actual target"
)
_CONDITIONS = _set(
    "fold session year age date timestamp batch condition gender sex language lang channel codec room subset attack"
)
_MEASURES = _set(
    "time datetime timestamp date epoch elapsed latency runtime duration dur seconds secs sec ms length len quality "
    "qual nfiq fiqa snr size area resolution frames threshold minutes mins hour hours days count num width "
    "height pixels dpi sharpness blur brightness contrast yaw pitch"
)
_DECISIONS = _set("decision decided predicted prediction pred output result outcome verdict accept accepted conclusion")

_TRUE = "(is|true|actual|real|known|correct|gt|groundtruth)?"
_NEUTRAL = "(s?asv)?label|class|truth|groundtruth|gt|gold(standard)?|expected|actual|hypothesis|y(true)?|z|key"
_NEUTRAL += "|(target|trial)type"
_H1 = f"target|genuine|match(ed|ing)?|mated?|bonafide|h1|hp|same(origin|id|finger|{'|'.join(_SOURCES)})?"
_H2 = f"(non|not|no|mis|un)({_H1})|impost[oe]r|diff(erent)?(origin|id|{'|'.join(_SOURCES)})?|spoof|h2|hd"
_TAIL = "s?(pair|trial|label|flag)?"


def plain(name: str) -> str:
    """A column's name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@lru_cache(maxsize=4096)
def words(name: str) -> frozenset[str]:
    """The words in subject_id, SubjectID or subjectid2."""
    found = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return frozenset(stem if (stem := re.sub("(id|s)$", "", word)) in _IDS else word for word in found)


def names_score(name: str) -> bool:
    return bool(words(name) & _SCORES) and "id" not in words(name)


def names_the_score(name: str) -> bool:
    """Whether the heading says "score" and no more, and so names no system."""
    return plain(name) in _BARE_SCORES


def names_id(name: str) -> bool:
    return not names_score(name) and (bool(words(name) & _IDS) or plain(name) in _ID_NAMES)


def names_source(name: str) -> bool:
    """Whether the heading names people or objects themselves, and not their samples or properties."""
    return bool(words(name) & _SOURCES) and words(name) <= _SOURCES | _QUALIFIERS


def names_side(name: str) -> bool:
    """Whether the heading names one side of a trial and no property of it, as `enrol` does and `enrol_mic` does not."""
    return words(name) <= _SOURCES | _QUALIFIERS | _SECOND_SIDE | {"item", "model"}


def names_trial(name: str) -> bool:
    return bool(words(name) & _TRIALS) and words(name) <= _TRIALS | _set("id no nr number name")


def names_row_number(name: str) -> bool:
    return plain(name).rstrip("0") in _ROW_NAMES and not name.isdigit()


def names_condition(name: str) -> bool:
    return not names_score(name) and bool(words(name) & _CONDITIONS)


def names_measure(name: str) -> bool:
    """Whether the heading is that of a time, a duration, a quality or a count: `n_minutiae`, `speech (s)`."""
    return bool(words(name) & _MEASURES or re.search(r"(?i)^n[_ .]|[_ (]s\)?$|net.?speech", name))


def names_decision(name: str) -> bool:
    """Whether the heading may be that of a system's own answer."""
    return bool(words(name) & _DECISIONS) or plain(name) in ("match", "matched")


def names_truth(name: str) -> bool:
    """Whether the heading says "label" and no more."""
    return re.fullmatch(f"{_TRUE}({_NEUTRAL}){_TAIL}", plain(name)) is not None


def names_label(name: str) -> bool:
    hypothesis = re.fullmatch(f"{_TRUE}({_H1}|{_H2}){_TAIL}", plain(name))
    return bool(hypothesis or names_truth(name) or names_decision(name) or words(name) & {"label", "truth"})


def yes_means_h1(name: str) -> bool:
    """Whether the heading names H1 or is neutral. Under any other, 1 may as well mean H2."""
    return names_truth(name) or re.fullmatch(rf"{_TRUE}({_H1}){_TAIL}|decision|(column|v)\d+", plain(name)) is not None


def is_column_name(cell: str) -> bool:
    """Whether a cell is one of the usual headings, rather than an id or a label."""
    name = plain(cell)
    usual = name in _SCORES | _IDS | _ID_NAMES or (name.isalpha() and yes_means_h1(name))
    return len(name) > 1 and usual and means_h1(name) is None


def side(name: str) -> int:
    """Orders id columns as a trial list does: the enrolled side, the tested side, the channel."""
    if words(name) & (_FIRST_SIDE | {"model", "reference", "ref"}):
        return 0
    return 2 if words(name) & (_SECOND_SIDE | {"test"}) else 3 if plain(name) == "side" else 1
