"""The public domains that are tables, with their column names, text and gaps."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from sshda.datasets.features import Files, Reader
from sshda.lazy import optional_import

_HEART = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal label"
_ADULT = """age workclass weight education education_num marital_status occupation relationship race sex capital_gain
    capital_loss hours_per_week native_country label"""
_CENSUS = """age class_of_worker detailed_industry_recode detailed_occupation_recode education wage_per_hour
    enroll_in_edu_inst_last_wk marital_stat major_industry_code major_occupation_code race hispanic_origin sex
    member_of_a_labor_union reason_for_unemployment full_or_part_time_employment_stat capital_gains capital_losses
    dividends_from_stocks tax_filer_stat region_of_previous_residence state_of_previous_residence
    detailed_household_and_family_stat detailed_household_summary_in_household weight migration_code_change_in_msa
    migration_code-change_in_reg migration_code-move_within_reg live_in_this_house_1_year_ago
    migration_prev_res_in_sunbelt num_persons_worked_for_employer family_members_under_18 country_of_birth_father
    country_of_birth_mother country_of_birth_self citizenship own_business_or_self_employed
    fill_inc_questionnaire_for_veteran's_admin veterans_benefits weeks_worked_in_year year label"""
_OF_A_SENSOR = ("DR", "absDR", "EMAi0.001", "EMAi0.01", "EMAi0.1", "EMAd0.001", "EMAd0.01", "EMAd0.1")
_ATTACKS = {
    "normal": "normal",
    "dos": "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm",
    "probe": "ipsweep mscan nmap portsweep saint satan",
    "r2l": "ftp_write guess_passwd imap multihop named phf sendmail snmpgetattack snmpguess spy "
    "warezclient warezmaster worm xlock xsnoop",
    "u2r": "buffer_overflow httptunnel loadmodule perl ps rootkit sqlattack xterm",
}
_COVERS = ("Spruce/Fir", "Lodgepole Pine", "Ponderosa Pine", "Cottonwood/Willow", "Aspen", "Douglas-fir", "Krummholz")
_SOILS = {1: "red soil", 2: "cotton crop", 3: "grey soil", 4: "damp grey soil", 5: "vegetation stubble"}
_GRADES = {"fail": 9, "sufficient": 11, "satisfactory": 13, "good": 15, "very_good": 20}  # the highest mark of each
_MOST_GENES = 300


def _pandas() -> Any:
    return optional_import("pandas", "data")


def _domain(table: Any, labels: Any, *dropped: str, most_rows: int = 2500) -> tuple[Any, Any]:
    """The rows in a fixed random order, and no more than `most_rows` of them."""
    order = np.random.RandomState(0).permutation(len(table))[:most_rows]  # a stream that NumPy never changes
    return table.drop(columns=list(dropped)).iloc[order].reset_index(drop=True), np.asarray(labels, str)[order]


def _heart(file: str, rows: int | None, files: Files) -> tuple[Any, Any]:
    table = _pandas().read_csv(files(file), header=0, names=_HEART.split(), na_values=["?", "-9"], nrows=rows)
    table = table.drop_duplicates()
    return _domain(table, np.where(table["label"] > 0, "disease", "no_disease"), "label")


def _student(school: str, files: Files) -> tuple[Any, Any]:
    table = _pandas().read_csv(files("student"), sep=";")
    table = table[table["school"] == school]
    return _domain(table, np.take(list(_GRADES), np.searchsorted(list(_GRADES.values()), table["G3"])), "school", "G3")


def _income(file: str, columns: str, files: Files) -> tuple[Any, Any]:
    table = _pandas().read_csv(files(file), names=columns.split(), skipinitialspace=True, na_values="?")
    if "weeks_worked_in_year" in table:  # the adults who work, as in the other extract
        table = table[(table["weeks_worked_in_year"] > 0) & (table["age"] > 16)]
        table = table.assign(**{name: table[name].str.strip() for name in ("citizenship", "major_occupation_code")})
    return _domain(table, np.where(table["label"].isin([">50K", "50000+."]), ">50K", "<=50K"), "weight", "label")


def _gas(file: str, files: Files) -> tuple[Any, Any]:
    from sklearn.datasets import load_svmlight_file

    X, gases = load_svmlight_file(str(files(file)))
    columns = [f"{measure}_{sensor}" for sensor in range(1, 17) for measure in _OF_A_SENSOR]
    return _domain(_pandas().DataFrame(X.toarray(), columns=columns), [f"gas_{gas:.0f}" for gas in gases])


def _connections(file: str, files: Files) -> tuple[Any, Any]:
    fields = _pandas().read_csv(files("kdd_fields"), header=None)[0]
    table = _pandas().read_csv(files(file), names=[*fields, "attack", "difficulty"])
    kinds = {attack: kind for kind, attacks in _ATTACKS.items() for attack in attacks.split()}
    return _domain(table, table["attack"].map(kinds), "attack", "difficulty")


def _defects(file: str, files: Files) -> tuple[Any, Any]:
    from scipy.io.arff import loadarff

    table = _pandas().DataFrame(loadarff(files(file))[0])
    return _domain(table, np.where(table.iloc[:, -1] == b"Y", "defective", "clean"), table.columns[-1])


def _mice(genotype: str, files: Files) -> tuple[Any, Any]:
    table = _pandas().read_csv(files("mice"), sep=";", decimal=",")
    table = table[table["Genotype"] == genotype]
    others = "MouseID", "Genotype", "Treatment", "Behavior", "class", "pS6_N"  # the last repeats ARC_N
    return _domain(table, table["Behavior"] + " " + table["Treatment"], *others)


def _cover(area: int, files: Files) -> tuple[Any, Any]:
    table = _pandas().read_csv(files("covertype"))
    table = table[table[f"Wilderness_Area{area}"] == 1]
    areas = table.filter(like="Wilderness_Area").columns
    return _domain(table, np.take(_COVERS, table["Cover_Type"] - 1), "Id", "Cover_Type", *areas)


def _penguins(sex: str, files: Files) -> tuple[Any, Any]:
    table = _pandas().read_csv(files("penguins"))
    table = table[table["Sex"] == sex]
    return _domain(table.filter(regex=r"Island|Clutch|\("), table["Species"].str.split().str[0])


def _beans(files: Files) -> tuple[Any, Any]:
    table = _pandas().read_csv(files("beans")).drop_duplicates()
    return _domain(table, table["Class"], "Class", most_rows=4000)


def _satellite(files: Files) -> tuple[Any, Any]:
    rows = np.vstack([np.loadtxt(files(f"satimage_{part}"), int, skiprows=1) for part in ("train", "test")])
    table = _pandas().DataFrame(rows[:, :-1], columns=[f"x.{column}" for column in range(1, 37)])
    return _domain(table, [_SOILS.get(soil, "very damp grey soil") for soil in rows[:, -1]], most_rows=4000)


def _pancreas(study: str, files: Files) -> tuple[Any, Any]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor")  # for R's sparse matrix, which is built below
        studies = optional_import("rdata", "data").read_rda(files("pancreas"))["scClassify_example"]
    matrix = studies[f"exprsMat_{study}_subset"]
    X = sp.csc_array((matrix.x, matrix.i, matrix.p), tuple(matrix.Dim)).toarray().T
    table = _pandas().DataFrame(X, columns=list(map(str, matrix.Dimnames[0])))
    return _domain(table[sorted(table.var().nlargest(_MOST_GENES).index)], studies[f"{study}_cellTypes"])


DOMAINS: dict[str, Reader] = {
    "heart/cleveland": partial(_heart, "heart_cleveland", 303),  # the file goes on with the other hospitals
    "heart/hungary": partial(_heart, "heart_hungary", None),
    **{f"student/portuguese_{school}": partial(_student, school) for school in ("GP", "MS")},
    "income/adult": partial(_income, "adult", _ADULT),
    "income/census_kdd": partial(_income, "census", _CENSUS),
    **{f"gas_drift/{batch}": partial(_gas, f"gas_{batch}") for batch in ("batch2", "batch9")},
    **{f"nsl_kdd/{part}": partial(_connections, f"kdd_{part}") for part in ("train", "test")},
    **{f"defects/nasa_{project}": partial(_defects, f"defects_{project}") for project in ("jm1", "pc4")},
    **{f"mice_protein/{genotype.lower()}": partial(_mice, genotype) for genotype in ("Control", "Ts65Dn")},
    "covertype/rawah": partial(_cover, 1),
    "covertype/comanche_peak": partial(_cover, 3),
    **{f"penguins/{sex}": partial(_penguins, sex.upper()) for sex in ("male", "female")},
    "dry_bean/all": _beans,
    "satimage/all": _satellite,
    **{f"pancreas/{study}": partial(_pancreas, study) for study in ("xin", "wang")},
}
