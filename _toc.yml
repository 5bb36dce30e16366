# A chapter is edited as notebooks/NAME.ipynb and listed here as book/chapters/NAME.
format: jb-book
root: book/index
parts:
  - caption: Can it be read out? Pronouns
    chapters:
      - file: book/chapters/corpora
      - file: book/chapters/antecedents
      - file: book/chapters/controls
      - file: book/chapters/attention
      - file: book/chapters/agreement
      - file: book/chapters/distractors
      - file: book/chapters/entities
      - file: book/chapters/architectures
  - caption: Can it be read out? Events
    chapters:
      - file: book/chapters/event_coreference
      - file: book/chapters/event_probes
  - caption: Is it used?
    chapters:
      - file: book/chapters/interventions
      - file: book/chapters/causes
  - caption: Does it show in behaviour?
    chapters:
      - file: book/chapters/challenges
  - caption: Taking stock
    chapters:
      - file: book/chapters/leaderboard
      - file: book/chapters/your_own
      - file: book/chapters/scorecard
  - caption: Manual
    chapters:
      - file: book/manual/installing
      - file: book/manual/your_own
      - file: book/manual/running
      - file: book/manual/parameters
      - file: book/manual/corpora
      - file: book/manual/models
      - file: book/manual/api
      - file: book/manual/probes
      - file: book/manual/events
      - file: book/manual/challenges
      - file: book/manual/extending
      - file: book/manual/departures
      - file: book/manual/speed
  - caption: Look it up
    chapters:
      - file: book/glossary
      - file: book/papers
      - file: book/references
