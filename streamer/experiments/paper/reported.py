"""Macro-F1 and accuracy as the paper reports them."""

Scores = tuple[float, float]

# Table V: RumourEval 2017, RumourEval 2019, and the mean over PHEME's folds.
WITH_STANCE = ((0.761, 0.768), (0.726, 0.734), (0.666, 0.738))
WITHOUT_STANCE = ((0.681, 0.689), (0.612, 0.629), (0.446, 0.557))
RIVALS = {
    "eventAI": ((0.618, 0.629), (0.577, 0.591), (0.342, 0.357)),
    "HT": ((0.657, 0.643), (0.568, 0.572), (0.375, 0.454)),
    "FSNet without stance": ((0.650, 0.643), (0.579, 0.577), (0.364, 0.576)),
    "KGs": ((0.661, 0.672), (0.584, 0.593), (0.489, 0.523)),
    "SAMGAT": ((0.674, 0.683), (0.542, 0.562), (0.409, 0.418)),
    "CHT": ((0.680, 0.678), (0.579, 0.611), (0.396, 0.466)),
    "MTL-SMI": ((0.685, 0.679), (0.582, 0.589), (0.409, 0.468)),
    "JRSM": ((0.704, 0.717), (0.598, 0.623), (0.448, 0.479)),
    "FSNet with stance": ((0.710, 0.720), (0.615, 0.627), (0.466, 0.678)),
    "S-CoM": ((0.724, 0.723), (0.636, 0.648), (0.621, 0.623)),
}

# Table VI: RumourEval 2017 and 2019.
ABLATIONS = {
    "without struct cov integrator": ((0.664, 0.672), (0.622, 0.628)),
    "without stance injection": ((0.667, 0.671), (0.629, 0.633)),
    "without stance aggregator1": ((0.681, 0.689), (0.637, 0.639)),
    "without stance aggregator2": ((0.686, 0.692), (0.641, 0.630)),
    "without stance distribution": ((0.691, 0.701), (0.662, 0.675)),
    "without depth encoding": ((0.694, 0.705), (0.671, 0.679)),
    "without MHA": ((0.712, 0.710), (0.692, 0.699)),
    "without data prep": ((0.717, 0.718), (0.701, 0.710)),
    "without focal loss": ((0.719, 0.728), (0.702, 0.712)),
    "whole model": WITH_STANCE[:2],
}

# Table VII: the platform of training, and that of the test.
PLATFORMS = {
    ("twitter", "twitter"): (0.761, 0.768),
    ("reddit", "reddit"): (0.721, 0.714),
    ("twitter", "reddit"): (0.701, 0.703),
    ("reddit", "twitter"): (0.696, 0.708),
}
