/* Works out which earlier reports a resumed attempt makes again, for a script that prints no epoch
 * or step. It goes by where the script's saves lie among its reports. The first of these that
 * applies decides:
 *
 * 1. The script saves every so many reports. The resumed attempt's first save is then that many
 *    reports after the restored one, if a second sign agrees.
 * 2. The restored save was made together with a report, or in answer to SIGTERM. It then accounts
 *    for the reports up to there.
 * 3. The resumed attempt's first report has exactly the value of a report beside the restored save.
 *
 * Order and counts alone cannot always decide. A script that reports and then saves, with one more
 * report at its end, shows the very sequence of one that saves before it reports, but by the clock
 * and so not in an attempt's first epoch. */
#pragma once

#include "metric/line_choice.h"

struct resume_alignment {
    int64_t *kept_rows; /* for each restart mark: its true `kept_row`, or -1 if the mark is right */
    size_t len;         /* 0 if every mark is right */
    bool is_doubtful;   /* nothing decides for some resume that led to the last attempt */
    bool reports_first; /* some resume has shown that a save owes no later report */
};

/* The caller frees `kept_rows`. */
struct resume_alignment resume_alignment_find(const struct journal *journal,
                                              const struct chosen_fields *fields);

/* True if a report, which is a row of this kind, came after a save or together with it, so that no
 * training can lie between them. `interval_ms` is the time between two reports. */
bool resume_alignment_covers_save(const struct journal_kind *kind, int64_t report_ms,
                                  int64_t saved_ms, int64_t interval_ms);
