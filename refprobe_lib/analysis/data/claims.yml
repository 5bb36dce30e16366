# The papers' empirical claims, in our words. `analysis/claims.py` says what each field means.

Sorodoc et al.:
  - words: The probe finds antecedents better than simple rules do.
    section: antecedents#accuracy
    theirs: 75.9% against 61.3%
    measure: probe against the better of the paper's two rules
    score: &accuracy {task: antecedent, method: probe, subset: all, metric: accuracy}
    against: {method: [same_form, closest_mention]}
    paired: {metric: gain_over_the_better_rule}
    above: 0
    floor: &text {method: text_features}
  - words: Raw similarity does worse than the same-form rule.
    section: antecedents#accuracy
    theirs: 48.5% against 61.3%
    measure: raw similarity against the rule
    score: {<<: *accuracy, method: cosine}
    against: {method: same_form}
    below: 0
    floor: {method: blind_guess}
  - words: Training adds 20 points or more to raw similarity.
    section: antecedents#accuracy
    theirs: 75.9% against 48.5%
    measure: probe against raw similarity
    score: *accuracy
    against: {method: cosine}
    above: 0.2
    floor: *text
  - words: The probe beats the same-form rule with a window of 200 too.
    section: antecedents#does-the-set-up-matter
    theirs: no figure (footnote 1)
    measure: probe against the rule
    score: {<<: *accuracy, subset: window 200}
    against: {method: same_form}
    above: 0
    floor: *text
  - words: Training on the larger part of the corpus raises accuracy.
    section: antecedents#does-the-set-up-matter
    theirs: by about 3 points (footnote 2)
    measure: the official split against the reversed one
    score: {<<: *accuracy, split: official}
    against: {split: reversed}
    above: 0
    floor: *text
  - words: The probe mostly reaches past the nearest right mention.
    section: antecedents#does-it-just-pick-a-near-word
    theirs: 74.2%
    measure: share of its choices
    score: {<<: *accuracy, subset: chooses_beyond_nearest_gold, metric: share}
    above: 0.5
    floor: {method: blind_guess}
  - words: The probe nearly always points inside a mention.
    section: agreement#what-kind-of-word-does-it-choose
    theirs: 92.6%
    measure: share of its choices
    score: &share {<<: *accuracy, subset: in a chain, metric: share}
    above: &nearly_always 0.9
    floor: *text
  - words: It is more accurate when it chooses a pronoun than a noun phrase.
    section: agreement#what-kind-of-word-does-it-choose
    theirs: 82.6% against 62.3%
    measure: accuracy of the one choice against the other
    score: {<<: *accuracy, subset: pronoun}
    against: {subset: noun phrase}
    above: 0
    floor: *text
  - words: The pronouns that it chooses nearly always agree with the one to resolve.
    section: agreement#do-pronouns-agree
    theirs: Figure 2
    measure: share that agree
    score: {<<: *share, subset: pronoun that agrees}
    above: *nearly_always
    floor: *text
  - words: A singular pronoun nearly always gets a singular noun.
    section: agreement#do-nouns-agree-in-number
    theirs: 98.7%
    measure: share of the nouns chosen
    score: {<<: *share, subset: sg-sg}
    above: *nearly_always
    floor: *text
  - words: A plural pronoun mostly gets a plural noun.
    section: agreement#do-nouns-agree-in-number
    theirs: 72.5%
    measure: share of the nouns chosen
    score: {<<: *share, subset: pl-pl}
    above: 0.5
    floor: *text
  - words: Accuracy falls as distractors crowd the window.
    section: distractors#more-distractors-lower-accuracy
    theirs: Figure 4
    measure: accuracy where up to 20% of mentions are right, against over 80%
    score: {<<: *accuracy, subset: gold share up to 0.2}
    against: {subset: gold share over 0.8}
    below: 0
    floor: *text
  - words: Even among many distractors, accuracy stays above 60%.
    section: distractors#more-distractors-lower-accuracy
    theirs: 60% to 80% for most pronouns
    measure: accuracy where up to 20% of mentions are right
    score: {<<: *accuracy, subset: gold share up to 0.2}
    above: 0.6
    floor: *text
  - words: "*It* is harder than the other pronouns."
    section: distractors#more-distractors-lower-accuracy
    theirs: Figure 4
    measure: accuracy on *it* against the rest
    score: {<<: *accuracy, subset: it}
    against: {subset: other pronouns}
    below: 0
    floor: *text
  - words: "*It* is harder when it refers to an event."
    section: distractors#more-distractors-lower-accuracy
    theirs: events are 18% of misses and under 2% of hits
    measure: accuracy with a verb as antecedent, against a noun
    score: {<<: *accuracy, subset: "it, verbal"}
    against: {subset: "it, nominal"}
    below: 0
    floor: *text
  - &distractor
    words: A distractor of the pronoun's own form lowers accuracy.
    section: distractors#distractors-that-look-like-the-pronoun
    theirs: 49.1% against 81.8%
    measure: accuracy with one, against no distractor
    score: {<<: *accuracy, subset: same pronoun}
    against: {subset: no distractor}
    paired: {metric: gain_over_no_distractor}
    below: 0
    floor: *text
  - <<: *distractor
    words: A distractor of the same gender lowers accuracy.
    theirs: 48.6% against 81.8%
    score: {<<: *accuracy, subset: same gender}
  - <<: *distractor
    words: A distractor of the same number lowers accuracy.
    theirs: 65.3% against 81.8%
    score: {<<: *accuracy, subset: same number}
  - words: With a distractor of its own form, the probe still beats a random pronoun.
    section: distractors#distractors-that-look-like-the-pronoun
    theirs: 49.1% against 20.3%
    measure: probe against a random pronoun
    score: {<<: *accuracy, subset: same pronoun}
    against: {method: random_pronoun}
    paired: {metric: gain_over_random_pronoun}
    above: 0
    floor: *text
  - words: Pronouns of one form are less alike the further apart they are.
    section: entities#likeness-against-distance
    theirs: Figure 5
    measure: mean cosine of near pairs against far ones
    score: {task: entity, method: probe, subset: near, metric: mean_cosine}
    against: {subset: far}
    paired: {subset: all, metric: mean_cosine_near_minus_far}
    above: 0
    floor: {layer: 0}
    percent: false
  - words: At equal form and distance, coreferring pronouns are more alike.
    section: entities#a-stricter-test
    theirs: Figure 5
    measure: AUC with form, distance and sentence ends held equal
    score: &auc {task: entity, method: probe, subset: all, metric: auc}
    above: 0.5
    floor: {method: [nearer_pair, fewer_sentence_ends]}
  - words: Over a whole document, chains do not form clusters.
    section: entities#do-chains-form-clusters
    theirs: "0.03"
    measure: silhouette
    score: {<<: *auc, metric: silhouette}
    below: 0.25
    floor: {method: same_agreement}
    percent: false
  - words: The Transformer leads the LSTM by about 10 points.
    section: architectures#finding-antecedents
    theirs: 75.9% against 64.8%
    measure: Transformer against LSTM
    score: {<<: *accuracy, model: Transformer-XL}
    against: &lstm {model: AWD-LSTM}
    paired: {metric: accuracy_over_lstm}
    above: 0.05
    below: 0.15
    # Untrained twins that differ by more than that explain the lead no less.
    floor: {method: random_weights, below: .inf}
  - words: The Transformer's states lean less on recency than the LSTM's.
    section: architectures#where-the-probes-point
    theirs: 16.4% against 27.8%
    measure: how often the previous word is the most alike, Transformer against LSTM
    score: {<<: *share, model: Transformer-XL, method: cosine, subset: chooses_previous_word}
    against: *lstm
    paired: {metric: share_over_lstm}
    below: 0
    floor: {method: random_weights_cosine}
  - words: The Transformer keeps entities apart better.
    section: architectures#keeping-entities-apart
    theirs: Figure 5
    measure: AUC, Transformer against LSTM
    score: {<<: *auc, model: Transformer-XL}
    against: *lstm
    paired: {metric: auc_over_lstm}
    above: 0
    floor: {method: random_weights}

De Langhe et al.:
  - &gain
    words: Fine-tuning improves prominence matching.
    section: event_probes#did-fine-tuning-help
    theirs: 0.567 against 0.493
    measure: macro F1, fine-tuned against pretrained
    score: &match {task: prominence_match, stage: fine-tuned, method: probe, subset: all, metric: macro_f1}
    against: {stage: pretrained}
    paired: {metric: macro_f1_minus_pretrained}
    above: 0
    must_beat: [constant, bag_of_words]
    percent: false
  - <<: *gain
    words: Fine-tuning improves sentiment matching, if slightly.
    theirs: 0.660 against 0.649
    score: {<<: *match, task: sentiment_match}
  - <<: *gain
    words: Fine-tuning does not improve realis matching.
    theirs: 0.564 against 0.570
    score: {<<: *match, task: realis_match}
    above: -.inf
    below: 0.01
  - <<: *gain
    words: Fine-tuning lowers the error on event distance, if slightly.
    theirs: 14.31 against 16.72
    measure: RMSE, fine-tuned against pretrained
    score: &distance {<<: *match, task: event_distance, metric: rmse}
    paired: {metric: rmse_minus_pretrained}
    above: -.inf
    below: 0
    must_beat: [constant, bag_of_words]
  - &trend
    words: Higher layers match prominence better.
    section: event_probes#layer-by-layer
    theirs: 0.567 against 0.531
    measure: macro F1, last layer against first
    score: *match
    against: {layer: first}
    paired: {metric: macro_f1_minus_first_layer}
    above: 0
    must_beat: [constant, bag_of_words]
    percent: false
  - <<: *trend
    words: Higher layers match realis better.
    theirs: 0.564 against 0.537
    score: {<<: *match, task: realis_match}
  - <<: *trend
    words: Higher layers match sentiment better.
    theirs: 0.660 against 0.570
    score: {<<: *match, task: sentiment_match}
  - &nothing
    words: The fine-tuned model holds next to nothing of event distance.
    section: event_probes#layer-by-layer
    theirs: RMSE 14.31
    measure: RMSE against a constant answer's
    score: *distance
    against: {method: constant}
    paired: {metric: rmse_minus_constant}
    relative: true
    above: -0.05
    floor: {method: constant}
    percent: false
  - <<: *nothing
    words: The fine-tuned model holds next to nothing of sentence distance.
    theirs: RMSE 26.05
    score: {<<: *distance, task: sentence_distance}
  - <<: *nothing
    words: The pretrained model holds next to nothing of event distance.
    theirs: RMSE 16.72
    score: {<<: *distance, stage: pretrained}
  - <<: *nothing
    words: The pretrained model holds next to nothing of sentence distance.
    theirs: RMSE 23.83
    score: {<<: *distance, stage: pretrained, task: sentence_distance}
  - words: Event distance is read better for coreferent pairs.
    section: event_probes#distances-with-and-without-coreference
    theirs: 14.02 against 14.96, with no constant taken off
    # Coreferent events may simply lie closer together, and then a constant errs less on them too.
    measure: RMSE less a constant's, on coreferent pairs against the others
    score: {<<: *distance, subset: coreferent, metric: rmse_minus_constant}
    against: {subset: non_coreferent}
    below: 0
    must_beat: [constant, bag_of_words]
    percent: false
  - words: Being the same event counts for more than having the same trigger.
    section: event_coreference#is-it-just-shared-words
    theirs: no figure; our stricter form of their claim that the model learns more than wording
    measure: share linked, of one event under two triggers against two events under one
    score: {task: event_coreference, method: classifier, subset: "coreferent, different triggers", metric: share_linked}
    against: {subset: "not coreferent, same trigger"}
    paired: {subset: reworded less look-alike, metric: share_linked_gap}
    above: 0
    floor: {method: same_lemma}
