"""A stand-in for Open-Meteo. Each generated value tells which run made it, and for when."""

import json
from datetime import datetime, timedelta
from threading import Lock
from urllib.parse import parse_qs, urlsplit

from tests.servers import Reply

EPOCH = datetime(2023, 1, 1)
HOUR = timedelta(hours=1)
# The length of each run by its hour, and the hours between stored points.
MODELS = {
    "jma_seamless": ({0: 264, 6: 132, 12: 264, 18: 132}, 6),
    "gfs_global": ({0: 384, 6: 384, 12: 384, 18: 384}, 1),
    "ecmwf_ifs025": ({0: 360, 6: 144, 12: 360, 18: 144}, 3),
    "icon_seamless": ({0: 180, 3: 48, 6: 120, 9: 48, 12: 180, 15: 48, 18: 120, 21: 48}, 1),
    "icon_mix": ({0: 180, 3: 48, 6: 120, 9: 48, 12: 180, 15: 48, 18: 120, 21: 48}, 1),
    "gfs_graphcast025": ({0: 384, 6: 384, 12: 384, 18: 384}, 6),
    "gem_global": (dict.fromkeys(range(24), 999), 3),
}


def hours(time):
    return (time.replace(tzinfo=None) - EPOCH) / HOUR


def refusal(reason, status=400):
    return Reply(json.dumps({"error": True, "reason": reason}), status)


def newest_run(model, hour, age, solar=False):
    lengths, spacing = MODELS[model]
    # The last of the four points that are blended.
    if solar and spacing > 1:
        hour = int(hour + (spacing - 1) / 2) // spacing * spacing + 2 * spacing
    elif hour % spacing:
        hour += 2 * spacing - hour % spacing
    run = hour - 24 * age
    while lengths.get(run % 24, -1) < hour - run:
        run -= 1
    return run


def broken_off(error, sent=""):
    return Reply([f"{sent}Unexpected error while streaming data: {error}".encode()])


class Weather:
    """`run` and `valid` are hours since `EPOCH`, `age` is K, and others are the latitude.

    A prefix, as in `precipitation_valid` or `radiation_run`, makes one that kind of variable.
    With a `key` it is a customer's host, which has no limit by the minute.
    """

    def __init__(self, lacking=(), published_until="9999", key=None):
        self.lacking, self.published_until, self.key = lacking, published_until, key
        self.calls = self.open = self.refused = 0
        self.lock = Lock()

    def __call__(self, request):
        if self.key and "X-Api-Key" not in request.headers:
            return refusal("API key required. Please add &apikey= to the URL.", 401)
        if self.key and request.headers["X-Api-Key"] != self.key:
            return refusal("The supplied API key is invalid.")
        with self.lock:
            self.open += 1
        try:
            return self.answer(request.query, parse_qs(urlsplit(request.target).query)["hourly"])
        finally:
            with self.lock:
                self.open -= 1

    def answer(self, query, names):
        if "run" in query:
            first, days = datetime.fromisoformat(query["run"]), int(query["forecast_days"])
            if days > 16:
                return refusal("Forecast days is invalid. Allowed range 0 to 16.")
            if first.minute or first.hour % 6 or query["run"] in self.lacking:
                return refusal("The requested model run is not available.")
            if query["run"] > self.published_until:
                return broken_off("modelRunUnavailable(model: App.DomainRegistry.jma_gsm)")
        else:
            first = datetime.fromisoformat(query["start_date"])
            days = (datetime.fromisoformat(query["end_date"]) - first).days + 1
        with self.lock:
            self.calls += max(1, len(names) / 10 * max(1, days / 14))
            if (self.calls > 600 and not self.key) or self.open > 6:
                self.refused += 1
                return refusal("Hourly API request limit exceeded.", 429)
        if query.get("timezone") != "GMT":
            return refusal("Asked in local time.")
        step = int(query.get("temporal_resolution", "1")[-1])
        times = range(int(hours(first)), int(hours(first)) + days * 24, step)
        hourly = {"time": [(EPOCH + hour * HOUR).isoformat()[:16] for hour in times]}
        for name in names:
            variable, _, age = name.partition("_previous_day")
            if int(age or 0) > 7:
                return refusal(f"Cannot initialize a variable from {name}")
            solar, kind = variable.startswith("radiation"), variable.rpartition("_")[2]
            if kind == "run":
                hourly[name] = [
                    newest_run(query["models"], hour, int(age), solar) if age else times[0]
                    for hour in times
                ]
            else:
                value = int(age) if variable == "age" else float(query["latitude"])
                value *= 10 if "direction" in variable else 1
                hourly[name] = list(times) if kind == "valid" else [value] * len(times)
        return json.dumps({"utc_offset_seconds": 0, "hourly": hourly})
