# Format version 1. Later releases must open this file as it is.
timezone: Europe/Oslo
on_invalid: raise
sources:
- class: CsvSource
  params:
    file_path: prices.csv
    timezone: Europe/Oslo
- class: CalendarSource
  params: {country: NO, weekday: false}
transformers:
- class: LagTransformer
  params:
    columns: [price]
    lags: 1
validators:
- class: CoverageValidator
  params: {columns: price, start: 2024-01-01, min_coverage: 0.1}
