"""Figures from Xianglei Ran, "Model-Driven Incremental Hierarchical Compression" (preprint v0.2, 2026)."""

WINDOW = 1_000_000
CALLS_A_DAY = 500

KEPT_EACH_ROUND = (0.4, 0.6)
RETAINED = {4: (0.03, 0.13), 8: (0.007, 0.017)}  # by rounds of compaction
RETENTION_RATIO = 8

UNFOLDED_CALLS = 104
UNFOLDED_INPUT = 53e6

# Cumulative input by window and tier-1 ratio, and the day on which it is reached.
CAPACITY = {
    (WINDOW, 45): 28.6e9,
    (400_000, 45): 3.9e9,
    (WINDOW, 60): 35.9e9,
    (WINDOW, 30): 19.2e9,
    (WINDOW, 24): 14.9e9,
    (WINDOW, 8): 5.6e9,
}
DAYS = {(WINDOW, 45): 106, (400_000, 45): 35}
TIMES_UNFOLDED = 550

STANDING_HISTORY = 900_000
STANDING_SUMMARIES = 13_000

ACTIVE_READ_SHARE = 0.942
IDLE_READ_SHARES = "70.2% to 10 minutes, 43.7% to 60, 9.1% beyond"
NEW_SHARE_OF_MISSES = 0.16

LONG_INPUT = 1_480_000
LONG_INPUT_MEAN = 50_000

QUALITY = "LongMemEval-S 79.2%, ContextBench F1 0.310, needle recall 27%"
