# A chapter is edited as notebooks/NAME.ipynb and listed here as book/chapters/NAME.
format: jb-book
root: book/index
parts:
  - caption: Pronouns and entities
    chapters:
      - file: book/chapters/corpora
      - file: book/chapters/antecedents
      - file: book/chapters/agreement
      - file: book/chapters/distractors
      - file: book/chapters/entities
      - file: book/chapters/architectures
  - caption: Events
    chapters:
      - file: book/chapters/event_coreference
      - file: book/chapters/event_probes
  - caption: Past the papers
    chapters:
      - file: book/chapters/controls
      - file: book/chapters/interventions
      - file: book/chapters/your_own
      - file: book/chapters/scorecard
  - caption: Manual
    chapters:
      - file: book/manual/installing
      - file: book/manual/your_own
      - file: book/manual/running
      - file: book/manual/parameters
      - file: book/manual/batches
      - file: book/manual/corpora
      - file: book/manual/events
      - file: book/manual/models
      - file: book/manual/architectures
      - file: book/manual/controls
      - file: book/manual/api
      - file: book/manual/extending
      - file: book/manual/departures
      - file: book/manual/limits
      - file: book/manual/speed
      - file: book/references
