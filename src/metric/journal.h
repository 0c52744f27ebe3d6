/* All the numbers that a task has given, in order, across its attempts. Any curve, and so any
 * score, is worked out from it, which is why the choice of a metric can come later.
 *
 * Its bytes are stored with the run, and so are a format. They only grow at the end, but for the
 * calls that say otherwise. */
#pragma once

#include "metric/line_kind.h"
#include "metric/script_progress.h"

/* The places that have counters of their own: the output, the logger, and each file. */
#define JOURNAL_STREAMS 8

struct journal_row {
    size_t kind;
    int64_t number;  /* counts from 1 across all kinds */
    int64_t dropped; /* how many of its kind thinning took from just before it */
    int64_t at_ms;
    const double *values; /* one for each field of its kind */
    struct script_progress progress;
};

/* The start of an attempt that follows another. */
struct journal_restart {
    int64_t attempt;
    int64_t kept_row; /* the rows up to here belong to the work that it was given */
    bool is_afresh;   /* none of them stays, whatever it goes on to print */
    bool may_ignore;  /* it was given working files alone, which many scripts never read */
    bool owes_report; /* the report after `kept_row` belongs to that work too */
};

enum entry_type {
    ENTRY_RESTART,
    ENTRY_STARTED_OVER, /* the attempt before this entry turned out to have ignored its files */
    ENTRY_ROW,
};

struct journal_entry {
    enum entry_type type;
    union {
        struct journal_restart restart;
        struct journal_row row;
    };
};

/* A kind, and what the journal has of it. */
struct journal_kind {
    struct line_kind kind;
    size_t stream;
    int step_field; /* the one that `metric.step` names; or -1 */
    int64_t count;  /* of its rows, with the dropped ones */
    int64_t kept;
    size_t bytes;
    int64_t last_row;
    double *last_values;
};

/* A zeroed one is at the start. */
struct journal_cursor {
    size_t offset;
    int64_t number;
    int64_t at_ms;
    unsigned begun; /* a bit for each stream that has had a row in this attempt */
    struct script_progress progress[JOURNAL_STREAMS];
    double values[METRIC_MAX_PER_LINE];
};

struct journal {
    struct buf bytes;
    size_t unchanged; /* how many of them no call has rewritten since the owner set this */
    char *step;
    struct journal_kind *kinds;
    size_t kind_count;
    size_t field_count; /* in all kinds */
    struct journal_cursor end;
};

/* Takes the bytes, which may be empty. Whatever follows a fault in them is dropped. `step` is
 * `metric.step`, or NULL. */
void journal_open(struct journal *journal, struct buf *bytes, const char *step);

void journal_free(struct journal *journal);
DEFINE_AUTO_STRUCT(struct journal, journal_free)

/* Each gives the entry as it will be read, valid until the next change. */
struct journal_entry journal_add_line(struct journal *journal, const struct sourced_line *line,
                                      int64_t at_ms);
struct journal_entry journal_add_mark(struct journal *journal, struct journal_entry mark);

/* False at the end. A row's values are valid until the next call. */
bool journal_next(const struct journal *journal, struct journal_cursor *cursor,
                  struct journal_entry *out);

/* Rewrites it with just the entries that pass, and the kinds that those have. `keep` sees each in
 * order, with the journal as it was. */
void journal_filter(struct journal *journal,
                    bool (*keep)(void *context, const struct journal_entry *entry), void *context);

/* Drops everything from the first row after `row`, or from the start of `attempt`. */
void journal_cut(struct journal *journal, int64_t row, int64_t attempt);

/* The row's value of the first field that has this form; NaN if it has none. */
double journal_value_of_form(const struct journal *journal, const struct journal_row *row,
                             unsigned form);
