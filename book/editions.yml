# The parameters of each edition, by chapter. What is not set here keeps the notebook's default:
#
#   published:
#     antecedents:
#       corpus: ontogum

# The quick edition is the notebooks' defaults.
quick:

published:
  corpora:
    corpus: ontogum
    other_corpora: [litbank, openboek]
  antecedents: &pronouns
    corpus: ontogum
    models: [openai-community/gpt2, google-bert/bert-base-uncased]
    seeds: 3
  agreement: *pronouns
  distractors: *pronouns
  entities:
    corpus: ontogum
    models: [openai-community/gpt2, google-bert/bert-base-uncased]
    split: cross_validated
  controls:
    corpus: ontogum
    models: [openai-community/gpt2, google-bert/bert-base-uncased]
    layers: [2, 4, 6, 8, 10, 12]
  attention:
    corpus: ontogum
    models: [openai-community/gpt2, google-bert/bert-base-uncased]
    other_corpora: [litbank]
    foreign_corpus: openboek
    split: cross_validated
    layers: [2, 4, 6, 8, 10, 12]
  interventions:
    corpus: ontogum
    model: openai-community/gpt2
    concepts: [gender, number, person, form, position]
    seeds: 3
  causes:
    corpus: ontogum
    other_corpora: [litbank]
    models: [openai-community/gpt2, HuggingFaceTB/SmolLM2-135M]
    twins: winobias
    window: 60
    choosing: 24
    reported: 64
    probe_documents: null
    seeds: 3
  your_own:
    models: [sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2]
    corpus: openboek
    layers: [4, 8, 12]
  event_coreference:
    <<: &fine_tunes
      corpus: ecbplus
      model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      held_out: [eventstoryline]
      examples: 12000
      learning_rate: 0.0001
      seeds: 3
    other_corpora: [meantime-nl]
  event_probes:
    <<: *fine_tunes
    probe_corpora: [eventstoryline, meantime-en, meantime-nl, sentivent]
    max_pairs: 2500
  architectures:
    corpus: litbank
    other_corpora: [ontogum]
    text: litbank-novels
    vocabulary: 10000
    tokens: 4500000
    width: 128
    layers: 4
    span: 128
    lstm_rate: 0.008
    transformer_rate: 0.002
    seeds: 3
  challenges:
    corpus: ontogum
    challenges: [gap, winobias, winogender, blimp]
    models: [openai-community/gpt2]
    samples: {gap: 200, winobias: 1600, blimp: 1800}
  leaderboard:
    corpus: ontogum
    challenges: [gap, blimp]
    models:
      - distilbert/distilgpt2
      - openai-community/gpt2
      - openai-community/gpt2-medium
      - HuggingFaceTB/SmolLM2-135M
      - HuggingFaceTB/SmolLM2-360M
      - EleutherAI/pythia-160m
      - EleutherAI/pythia-410m
      - google-bert/bert-base-uncased
      - FacebookAI/roberta-base
      - answerdotai/ModernBERT-base
      - FacebookAI/xlm-roberta-base
    documents: 16
    samples: {gap: 300, blimp: 900}
