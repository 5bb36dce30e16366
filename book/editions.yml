# The parameters of each edition, by chapter. What is not set here keeps the notebook's default:
#
#   published:
#     antecedents:
#       corpus: ontogum

# The quick edition is the notebooks' defaults.
quick:

published:
