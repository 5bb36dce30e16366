# What people call the identifiers of results.csv. Anything not listed is shown as it is.

# Each model has its own pair of colour and shape, on every page. A family shares a colour.
models:
  openai-community/gpt2: [GPT-2, blue, circle]
  openai-community/gpt2-medium: [GPT-2 medium, blue, triangle-up]
  openai-community/gpt2-large: [GPT-2 large, blue, cross]
  distilbert/distilgpt2: [DistilGPT-2, sky, square]
  google-bert/bert-base-cased: [BERT, orange, square]
  google-bert/bert-base-uncased: [BERT uncased, orange, triangle-down]
  distilbert/distilbert-base-uncased: [DistilBERT, orange, triangle-left]
  google-bert/bert-base-multilingual-cased: [mBERT, red, triangle-right]
  GroNLP/bert-base-dutch-cased: [BERTje, red, square]
  answerdotai/ModernBERT-base: [ModernBERT, red, cross]
  FacebookAI/roberta-base: [RoBERTa, pink, triangle-up]
  FacebookAI/xlm-roberta-base: [XLM-R, pink, triangle-left]
  sentence-transformers/all-MiniLM-L6-v2: [MiniLM, pink, circle]
  sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2: [Multilingual MiniLM, pink, square]
  HuggingFaceTB/SmolLM2-135M: [SmolLM2 135M, green, triangle-down]
  HuggingFaceTB/SmolLM2-360M: [SmolLM2 360M, green, square]
  EleutherAI/pythia-160m: [Pythia 160M, violet, triangle-right]
  EleutherAI/pythia-410m: [Pythia 410M, violet, cross]
  AWD-LSTM: [AWD-LSTM, violet, circle]
  Transformer-XL: [Transformer-XL, olive, square]

corpora:
  builtin: Built-in (synthetic)
  ontogum: OntoGUM
  ontonotes: OntoNotes
  litbank: LitBank
  litbank-novels: LitBank's novels
  openboek: OpenBoek (Dutch)
  ecbplus: ECB+
  encore: ENCORE (Dutch)
  eventstoryline: EventStoryLine
  meantime-en: MEANTIME (English)
  meantime-nl: MEANTIME (Dutch)
  sentivent: SENTiVENT
  builtin-riddles: Built-in riddles (synthetic)
  builtin-pairs: Built-in pairs (synthetic)
  gap: GAP
  winobias: WinoBias
  winogender: Winogender
  blimp: BLiMP

# Methods that read a trained model.
methods:
  probe: probe
  probe_paper_recipe: probe, paper's recipe
  cosine: raw similarity
  attention_head: best single head
  attention_probe: attention probe
  text_features_and_probe: text features and states
  text_features_and_attention: text features and heads
  probability: own probabilities
  continuation: own continuation
  classifier: classifier
  next_token: next token
  gender_swapped: pronouns swapped
  top_1: top head
  top_5: top 5 heads
  top_10: top 10 heads
  heads_off: the probe's heads off
  erased: erased
  erased_random: random directions erased
  erased_fitted_on_dev: erased, fitted on dev

# Methods that show what can be had without what a model has learned.
floors:
  closest_mention: closest mention
  same_form: same form
  same_agreement: same agreement
  word_and_distance: word and distance
  word_form: the word alone
  word_and_neighbours: the word and its neighbours
  text_features: text features
  best_floor: strongest floor
  layer_0: embeddings only
  random_weights: untrained model
  random_weights_cosine: untrained model, raw similarity
  random_weights_attention: untrained model's heads
  control_task: control task
  random_pronoun: random pronoun
  blind_guess: blind guess
  chance: chance
  commoner_candidate: commoner candidate
  nearer_candidate: nearer candidate
  gap_baseline: GAP's own baseline
  nearer_pair: nearer pair
  fewer_sentence_ends: fewer sentence ends
  same_trigger: same trigger
  same_lemma: same lemma
  all_singletons: no links
  bag_of_words: bag of words
  constant: constant answer
  last_gender: last gender copied
  random_1: a random head
  random_5: 5 random heads
  random_10: 10 random heads
  random_heads_off: random heads off
  unigram: word frequencies

# Tasks, metrics and splits, for `name`.
other:
  cross_validated: cross-validated
  prominence_match: prominence
  realis_match: realis
  sentiment_match: sentiment
  sentence_distance: sentence distance
  event_distance: event distance
  event_coreference: event coreference
  pronoun_choice: pronoun choice
  f1: F1
  macro_f1: macro F1
  average_precision: average precision
  muc_f1: MUC F1
  b_cubed_f1: B³ F1
  ceaf_e_f1: CEAF-e F1
  conll_f1: CoNLL F1
  conditional_gain: conditional gain
  rmse: RMSE
  auc: AUC
