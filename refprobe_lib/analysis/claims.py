"""The two papers' empirical claims, in our words, each with the range in which it counts as holding."""

from functools import partial

from refprobe_lib.analysis.verdicts import Claim, Score

_table_2 = partial(Score, "antecedents", "antecedent")
_grammar = partial(Score, "agreement", "antecedent", "probe")
_distractors = partial(Score, "distractors", "antecedent", "probe")
_entities = partial(Score, "entities", "entity")
_lead = partial(Score, "architectures")
_events = partial(Score, "event_probes", model_ending="fine-tuned")
_linked = partial(Score, "event_coreference", "event_coreference", "classifier", "share_linked")

SORODOC = [
    Claim(
        "The probe finds antecedents better than simple rules do.",
        "75.9% against 61.3%",
        "accuracy",
        "probe less the better rule",
        _table_2("probe", "gain_over_the_better_rule"),
        above=0,
    ),
    Claim(
        "Raw similarity does worse than the same-form rule.",
        "48.5% against 61.3%",
        "accuracy",
        "cosine less the rule",
        _table_2("cosine", "accuracy"),
        minus=_table_2("same_form", "accuracy"),
        below=0,
    ),
    Claim(
        "One trained layer adds 20 points or more to raw similarity.",
        "23 to 28 points",
        "accuracy",
        "probe less cosine",
        _table_2("probe", "accuracy"),
        minus=_table_2("cosine", "accuracy"),
        above=0.2,
    ),
    Claim(
        "The probe beats the same-form rule with a window of 200 too.",
        "no figure given",
        "does-the-set-up-matter",
        "probe less the rule",
        _table_2("probe", "accuracy", "window 200"),
        minus=_table_2("same_form", "accuracy", "window 200"),
        above=0,
    ),
    Claim(
        "The probe mostly reaches past the nearest antecedent.",
        "74.2%",
        "does-it-just-pick-a-near-word",
        "share of its choices",
        _table_2("probe", "share", "chooses_beyond_nearest_gold"),
        above=0.5,
    ),
    Claim(
        "The probe nearly always points inside a mention.",
        "92.6%",
        "what-kind-of-word-does-it-choose",
        "share of its choices",
        _grammar("share", "in a chain"),
        above=0.85,
    ),
    Claim(
        "It is more accurate when it chooses a pronoun than a noun phrase.",
        "82.6% against 62.3%",
        "what-kind-of-word-does-it-choose",
        "difference in accuracy",
        _grammar("accuracy", "pronoun"),
        minus=_grammar("accuracy", "noun phrase"),
        above=0,
    ),
    Claim(
        "The pronouns that it chooses agree with the one to resolve.",
        "a heat map",
        "do-pronouns-agree",
        "share that agree",
        _grammar("share", "pronoun that agrees"),
        above=0.9,
    ),
    Claim(
        "A singular pronoun nearly always gets a singular noun.",
        "98.7%",
        "do-nouns-agree-in-number",
        "share of the nouns chosen",
        _grammar("share", "sg-sg"),
        above=0.9,
    ),
    Claim(
        "A plural pronoun mostly gets a plural noun.",
        "72.5%",
        "do-nouns-agree-in-number",
        "share of the nouns chosen",
        _grammar("share", "pl-pl"),
        above=0.5,
    ),
    Claim(
        "A distractor of the pronoun's own form lowers accuracy.",
        "49.1% against 81.8%",
        "distractors-that-look-like-the-pronoun",
        "with it less with none",
        _distractors("gain_over_no_distractor", "same pronoun"),
        below=0,
    ),
    Claim(
        "Even then the probe beats a random pronoun.",
        "49.1% against 20.3%",
        "distractors-that-look-like-the-pronoun",
        "probe less a random pronoun",
        _distractors("gain_over_random_pronoun", "same pronoun"),
        above=0,
    ),
    Claim(
        "*It* is harder when it refers to an event.",
        "18% of misses, under 2% of hits",
        "when-it-is-an-event",
        "verbal less nominal accuracy",
        _distractors("accuracy", "it, verbal"),
        minus=_distractors("accuracy", "it, nominal"),
        below=0,
    ),
    Claim(
        "At equal form and distance, coreferring pronouns are more alike.",
        "curves",
        "likeness-against-distance",
        "AUC less that of distance alone",
        _entities("probe", "auc"),
        minus=_entities("nearer_pair", "auc"),
        above=0,
        percent=False,
    ),
    Claim(
        "Over a whole document, chains do not form clusters.",
        "0.03",
        "do-chains-form-clusters",
        "silhouette",
        _entities("probe", "silhouette"),
        below=0.25,
        percent=False,
    ),
    Claim(
        "The Transformer leads the LSTM by about 10 points.",
        "75.9% against 64.8%",
        "the-transformers-lead",
        "Transformer less LSTM",
        _lead("antecedent", "probe", "accuracy_over_lstm"),
        above=0.05,
        below=0.15,
    ),
    Claim(
        "The LSTM's states lean more on recency.",
        "27.8% against 16.4%",
        "the-transformers-lead",
        "Transformer less LSTM, in choosing the previous word",
        _lead("antecedent", "cosine", "share_over_lstm", "chooses_previous_word"),
        below=0,
    ),
    Claim(
        "The Transformer keeps entities apart better.",
        "curves",
        "the-transformers-lead",
        "Transformer's AUC less the LSTM's",
        _lead("entity", "probe", "auc_over_lstm"),
        above=0,
        percent=False,
    ),
]

_gain = partial(
    Claim, section="did-fine-tuning-help", measure="fine-tuned less pretrained, in macro F1", percent=False
)
_distance = partial(
    Claim, section="layer-by-layer", measure="RMSE less a constant's, as a share of it", above=-0.05
)

DE_LANGHE = [
    _gain(
        "Fine-tuning improves prominence matching.",
        "0.567 against 0.493",
        score=_events("prominence_match", "probe", "macro_f1_minus_pretrained"),
        above=0,
    ),
    _gain(
        "Fine-tuning improves sentiment matching, if slightly.",
        "0.660 against 0.649",
        score=_events("sentiment_match", "probe", "macro_f1_minus_pretrained"),
        above=0,
    ),
    _gain(
        "Fine-tuning does not improve realis matching.",
        "0.564 against 0.570",
        score=_events("realis_match", "probe", "macro_f1_minus_pretrained"),
        below=0.01,
    ),
    Claim(
        "Higher layers match sentiment better.",
        "Spearman's ρ 0.85",
        "layer-by-layer",
        "last layer's macro F1 less the first's",
        _events("sentiment_match", "probe", "macro_f1"),
        minus=_events("sentiment_match", "probe", "macro_f1", first_layer=True),
        above=0,
        percent=False,
    ),
    _distance(
        "The model holds next to nothing of sentence distance.",
        "RMSE 26.05",
        score=_events("sentence_distance", "probe", "rmse_minus_constant"),
        per=Score("event_probes", "sentence_distance", "constant", "rmse"),
    ),
    _distance(
        "The model holds next to nothing of event distance.",
        "RMSE 14.31",
        score=_events("event_distance", "probe", "rmse_minus_constant"),
        per=Score("event_probes", "event_distance", "constant", "rmse"),
    ),
    Claim(
        "Event distance is read better for coreferent pairs.",
        "RMSE 14.02 against 14.96",
        "distances-with-and-without-coreference",
        "their RMSE less the others'",
        _events("event_distance", "probe", "rmse", "coreferent"),
        minus=_events("event_distance", "probe", "rmse", "non_coreferent"),
        below=0,
        percent=False,
    ),
    Claim(
        "The classifier does not rest on shared words alone.",
        "inferred from the probes",
        "is-it-just-shared-words",
        "among pairs with different triggers, coreferent ones linked less others",
        _linked("coreferent, different triggers"),
        minus=_linked("not coreferent, different triggers"),
        above=0,
    ),
]

PAPERS = {"Sorodoc et al.": SORODOC, "De Langhe et al.": DE_LANGHE}
