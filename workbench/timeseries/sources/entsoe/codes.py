"""The platform's codes for areas and production types."""

from difflib import get_close_matches

EIC_CODES = {
    "AL": "10YAL-KESH-----5",
    "AT": "10YAT-APG------L",
    "BA": "10YBA-JPCC-----D",
    "BE": "10YBE----------2",
    "BG": "10YCA-BULGARIA-R",
    "BY": "10Y1001A1001A51S",
    "CH": "10YCH-SWISSGRIDZ",
    "CWE": "10YDOM-REGION-1V",
    "CY": "10YCY-1001A0003J",
    "CZ": "10YCZ-CEPS-----N",
    "CZ_DE_SK": "10YDOM-CZ-DE-SKK",
    "DE": "10Y1001A1001A83F",
    "DE_50HZ": "10YDE-VE-------2",
    "DE_AMPRION": "10YDE-RWENET---I",
    "DE_AMP_LU": "10Y1001C--00002H",
    "DE_AT_LU": "10Y1001A1001A63L",
    "DE_LU": "10Y1001A1001A82H",
    "DE_TENNET": "10YDE-EON------1",
    "DE_TRANSNET": "10YDE-ENBW-----N",
    "DK": "10Y1001A1001A65H",
    "DK_1": "10YDK-1--------W",
    "DK_1_NO_1": "46Y000000000007M",
    "DK_2": "10YDK-2--------M",
    "DK_CA": "10Y1001A1001A796",
    "EE": "10Y1001A1001A39I",
    "ES": "10YES-REE------0",
    "FI": "10YFI-1--------U",
    "FR": "10YFR-RTE------C",
    "GB": "10YGB----------A",
    "GB_ELECLINK": "11Y0-0000-0265-K",
    "GB_IFA": "10Y1001C--00098F",
    "GB_IFA2": "17Y0000009369493",
    "GB_NIR": "10Y1001A1001A016",
    "GE": "10Y1001A1001B012",
    "GR": "10YGR-HTSO-----Y",
    "HR": "10YHR-HEP------M",
    "HU": "10YHU-MAVIR----U",
    "IE": "10YIE-1001A00010",
    "IE_SEM": "10Y1001A1001A59C",
    "IS": "IS",
    "IT": "10YIT-GRTN-----B",
    "IT_BRNN": "10Y1001A1001A699",
    "IT_CALA": "10Y1001C--00096J",
    "IT_CNOR": "10Y1001A1001A70O",
    "IT_CSUD": "10Y1001A1001A71M",
    "IT_FOGN": "10Y1001A1001A72K",
    "IT_GR": "10Y1001A1001A66F",
    "IT_MACRO_NORTH": "10Y1001A1001A84D",
    "IT_MACRO_SOUTH": "10Y1001A1001A85B",
    "IT_MALTA": "10Y1001A1001A877",
    "IT_NORD": "10Y1001A1001A73I",
    "IT_NORD_AT": "10Y1001A1001A80L",
    "IT_NORD_CH": "10Y1001A1001A68B",
    "IT_NORD_FR": "10Y1001A1001A81J",
    "IT_NORD_SI": "10Y1001A1001A67D",
    "IT_PRGP": "10Y1001A1001A76C",
    "IT_ROSN": "10Y1001A1001A77A",
    "IT_SACO_AC": "10Y1001A1001A885",
    "IT_SACO_DC": "10Y1001A1001A893",
    "IT_SARD": "10Y1001A1001A74G",
    "IT_SICI": "10Y1001A1001A75E",
    "IT_SUD": "10Y1001A1001A788",
    "LT": "10YLT-1001A0008Q",
    "LU": "10YLU-CEGEDEL-NQ",
    "LU_BZN": "10Y1001A1001A82H",
    "LV": "10YLV-1001A00074",
    "MD": "10Y1001A1001A990",
    "ME": "10YCS-CG-TSO---S",
    "MK": "10YMK-MEPSO----8",
    "MT": "10Y1001A1001A93C",
    "NL": "10YNL----------L",
    "NO": "10YNO-0--------C",
    "NO_1": "10YNO-1--------2",
    "NO_1A": "10Y1001A1001A64J",
    "NO_2": "10YNO-2--------T",
    "NO_2A": "10Y1001C--001219",
    "NO_2_NSL": "50Y0JVU59B4JWQCU",
    "NO_3": "10YNO-3--------J",
    "NO_4": "10YNO-4--------9",
    "NO_5": "10Y1001A1001A48H",
    "PL": "10YPL-AREA-----S",
    "PL_CZ": "10YDOM-1001A082L",
    "PT": "10YPT-REN------W",
    "RO": "10YRO-TEL------P",
    "RS": "10YCS-SERBIATSOV",
    "RU": "10Y1001A1001A49F",
    "RU_KGD": "10Y1001A1001A50U",
    "SE": "10YSE-1--------K",
    "SE_1": "10Y1001A1001A44P",
    "SE_2": "10Y1001A1001A45N",
    "SE_3": "10Y1001A1001A46L",
    "SE_4": "10Y1001A1001A47J",
    "SI": "10YSI-ELES-----O",
    "SK": "10YSK-SEPS-----K",
    "TR": "10YTR-TEIAS----W",
    "UA": "10Y1001C--00003F",
    "UA_BEI": "10YUA-WEPS-----0",
    "UA_DOBTPP": "10Y1001A1001A869",
    "UA_IPS": "10Y1001C--000182",
    "UK": "10Y1001A1001A92E",
    "XK": "10Y1001C--00100H",
}

_NOT_BIDDING_ZONES = {
    "CWE",
    "DE",
    "DE_50HZ",
    "DE_AMPRION",
    "DE_AMP_LU",
    "DE_TENNET",
    "DE_TRANSNET",
    "DK",
    "DK_CA",
    "GB_NIR",
    "IE",
    "IT",
    "IT_MACRO_NORTH",
    "IT_MACRO_SOUTH",
    "LU",
    "NO",
    "PL_CZ",
    "SE",
    "UK",
}

_ZONES = {
    "BG": "Europe/Sofia",
    "BY": "Europe/Minsk",
    "CY": "Asia/Nicosia",
    "EE": "Europe/Tallinn",
    "FI": "Europe/Helsinki",
    "GB": "Europe/London",
    "GE": "Asia/Tbilisi",
    "GR": "Europe/Athens",
    "IE": "Europe/Dublin",
    "IS": "Atlantic/Reykjavik",
    "LT": "Europe/Vilnius",
    "LV": "Europe/Riga",
    "MD": "Europe/Chisinau",
    "PT": "Europe/Lisbon",
    "RO": "Europe/Bucharest",
    "RU": "Europe/Moscow",
    "RU_KGD": "Europe/Kaliningrad",
    "TR": "Europe/Istanbul",
    "UA": "Europe/Kyiv",
    "UK": "Europe/London",
}

PRODUCTION_TYPES = {
    "A03": "mixed",
    "A04": "generation",
    "A05": "load",
    "B01": "biomass",
    "B02": "fossil_brown_coal_lignite",
    "B03": "fossil_coal_derived_gas",
    "B04": "fossil_gas",
    "B05": "fossil_hard_coal",
    "B06": "fossil_oil",
    "B07": "fossil_oil_shale",
    "B08": "fossil_peat",
    "B09": "geothermal",
    "B10": "hydro_pumped_storage",
    "B11": "hydro_run_of_river_and_pondage",
    "B12": "hydro_water_reservoir",
    "B13": "marine",
    "B14": "nuclear",
    "B15": "other_renewable",
    "B16": "solar",
    "B17": "waste",
    "B18": "wind_offshore",
    "B19": "wind_onshore",
    "B20": "other",
    "B21": "ac_link",
    "B22": "dc_link",
    "B23": "substation",
    "B24": "transformer",
    "B25": "energy_storage",
}


def check_area(name: str) -> str:
    area = name.strip().upper().replace("-", "_")
    if area not in EIC_CODES:
        near = get_close_matches(area, EIC_CODES, n=3) or ["PL", "DE_LU", "SE_3"]
        raise ValueError(f"{name!r} is not an ENTSO-E area. Use one such as {', '.join(near)}.")
    return area


def require_bidding_zone(area: str) -> None:
    if area in _NOT_BIDDING_ZONES:
        country = "GB" if area == "UK" else _country(area)
        zones = [zone for zone in EIC_CODES if zone not in _NOT_BIDDING_ZONES]
        near = [zone for zone in zones if _country(zone) == country] or ["DE_LU", "FR"]
        raise ValueError(
            f"{area} is not a bidding zone, so it has no prices. Use one such as {', '.join(near)}."
        )


def area_timezone(area: str) -> str:
    return _ZONES.get(area) or _ZONES.get(_country(area), "Europe/Brussels")


def area_currency(area: str) -> str:
    """The one that its prices are expected in, unless the user names another."""
    return {"GB": "GBP", "UA": "UAH"}.get(_country(area), "EUR")


def _country(area: str) -> str:
    return area.partition("_")[0]
