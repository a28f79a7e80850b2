"""The figures of the paper on authorities' evidence, on its own 20% split of the rumours."""

# By language and method. Those that it gives only in a chart are left out.
RETRIEVAL = {
    ("English", "SBERT"): {
        "recall@5": 0.6362,
        "recall@10": 0.7607,
        "recall@15": 0.7607,
        "MAP": 0.6635,
    },
    ("Arabic", "SBERT"): {"recall@5": 0.7778, "MAP": 0.7085},
    ("Arabic", "BM25"): {"recall@5": 0.7833, "recall@10": 0.8222, "recall@15": 0.9, "MAP": 0.7937},
}
STANCE = {
    ("English", "XLM-RoBERTa, tuned"): {"accuracy": 0.8133, "macro-F1": 0.8179},
    ("Arabic", "XLM-RoBERTa, tuned"): {"accuracy": 0.7647, "macro-F1": 0.648},
    ("Arabic", "SVM"): {"accuracy": 0.5588},
    ("Arabic", "Random forest"): {"accuracy": 0.6912},
}
VOTING = {
    ("English", "Weighted voting"): {"accuracy": 0.6923, "macro-F1": 0.6885},
    ("English", "Majority voting"): {"accuracy": 0.5769, "macro-F1": 0.5476},
    ("English", "Soft voting"): {"accuracy": 0.5769, "macro-F1": 0.5476},
    ("Arabic", "Weighted voting"): {"accuracy": 0.5769, "macro-F1": 0.5557},
    ("Arabic", "Majority voting"): {"accuracy": 0.5, "macro-F1": 0.4002},
    ("Arabic", "Soft voting"): {"accuracy": 0.5, "macro-F1": 0.4002},
}
