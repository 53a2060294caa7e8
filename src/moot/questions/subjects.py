"""MMLU's subjects, and the field of expertise that a question calls for."""

import re
from functools import lru_cache
from pathlib import PurePath

from moot.questions.rows import ParsedRow

_MMLU_SUBJECTS = """
    abstract_algebra anatomy astronomy business_ethics clinical_knowledge college_biology
    college_chemistry college_computer_science college_mathematics college_medicine college_physics
    computer_security conceptual_physics econometrics electrical_engineering elementary_mathematics
    formal_logic global_facts high_school_biology high_school_chemistry
    high_school_computer_science high_school_european_history high_school_geography
    high_school_government_and_politics high_school_macroeconomics high_school_mathematics
    high_school_microeconomics high_school_physics high_school_psychology high_school_statistics
    high_school_us_history high_school_world_history human_aging human_sexuality international_law
    jurisprudence logical_fallacies machine_learning management marketing medical_genetics
    miscellaneous moral_disputes moral_scenarios nutrition philosophy prehistory
    professional_accounting professional_law professional_medicine professional_psychology
    public_relations security_studies sociology us_foreign_policy virology world_religions
"""
MMLU_SUBJECTS = tuple(_MMLU_SUBJECTS.split())

_LEVEL = re.compile(r"^(?:high_school|college|elementary|professional|conceptual)_")
_FIELDS = {
    spelling: _LEVEL.sub("", subject).replace("us_", "US_").replace("_", " ")
    for subject in MMLU_SUBJECTS
    if subject != "miscellaneous"
    for spelling in (subject, _LEVEL.sub("", subject))
}
FIELD_OF_KIND = {"number": "mathematics", "math": "mathematics", "square": "chess"}
_ROLE = re.compile(r"an expert in ((?:[A-Za-z-]{1,20} ?){1,4})")


def field_of(row: ParsedRow, kind: str) -> str:
    """Return the field that the agents are told they are experts in, or "".

    Only known subjects and short roles count, since the field goes into prompts.
    """
    role = row.cells.get("role")
    if isinstance(role, str) and len(role) < 60 and (named := _ROLE.fullmatch(role.strip())):
        return named[1]
    if kind != "choice":
        return FIELD_OF_KIND.get(kind, "")
    subject = str(row.cells.get("subject") or row.cells.get("Subject"))
    return _FIELDS.get(subject.strip().lower().replace(" ", "_")) or _field_of_file(
        row.location.file
    )


@lru_cache
def _field_of_file(file: str) -> str:
    subject, _, split = PurePath(file).stem.rpartition("_")
    return _FIELDS.get(subject, "") if split in ("test", "dev", "val") else ""
