# A chapter is edited as notebooks/NAME.ipynb and listed here as book/chapters/NAME.
format: jb-book
root: book/index
parts:
  - caption: Manual
    chapters:
      - file: book/manual/running
      - file: book/manual/batches
      - file: book/manual/corpora
      - file: book/references
