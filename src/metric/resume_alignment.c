#include "metric/resume_alignment.h"

#include <stdlib.h>

#include "base/clock.h"

/* A report's time may be late by this much. Files are polled, and so are far less exact. */
#define PRINTED_SLACK_MS 25
#define FILE_SLACK_MS SECOND_MS

/* The times of reports order them against saves only if they are this many slacks apart. */
#define MIN_SLACKS_PER_INTERVAL 4

/* Training takes longer than the slack, or more than 1/N of the time between two reports. */
#define MIN_TRAINING_SHARE 100

/* Saves are taken to be regular only after so many equal periods. */
#define MIN_PERIODS 3

#define UNDECIDED SIZE_MAX

struct past_report {
    int64_t row;
    const struct journal_kind *kind;
    int64_t written_ms;
    double value;
    bool has_counter;
};

struct past_attempt {
    size_t begin; /* its reports are those from `begin` up to `end` */
    size_t end;
    int64_t restored; /* the save that it went on from, or 0 */
};

struct past_save {
    struct journal_save mark;
    size_t attempt;
    size_t announced_at; /* how many reports came before the mark */
};

struct history {
    struct past_report *reports;
    size_t report_count;
    struct past_attempt *attempts;
    size_t attempt_count;
    struct past_save *saves;
    size_t save_count;

    int64_t slack_ms;
    int64_t interval_ms; /* the shortest between two reports of one attempt */
    bool has_ties;       /* two reports in a row have had the same value */
    bool is_downsampled;
    size_t period;       /* how many reports lie between two saves; 0 if unknown or irregular */
    bool saves_first;    /* some attempt has saved before its first report */
    bool ends_with_save; /* no report has followed the last save */
    bool saves_midway;   /* some saves have no report between them */
};

static void history_free(struct history *history)
{
    free(history->reports);
    free(history->attempts);
    free(history->saves);
}
DEFINE_AUTO_STRUCT(struct history, history_free)

static int64_t slack_of(const struct journal_kind *kind)
{
    return kind->stream == 0 ? PRINTED_SLACK_MS : FILE_SLACK_MS;
}

/* A printed report is seldom late, but a file's row always is. */
bool resume_alignment_covers_save(const struct journal_kind *kind, int64_t report_ms,
                                  int64_t saved_ms, int64_t interval_ms)
{
    int64_t lead_ms = saved_ms - report_ms;
    int64_t most_lead_ms = lead_ms + (kind->stream == 0 ? 0 : FILE_SLACK_MS);
    return lead_ms <= slack_of(kind) && most_lead_ms <= interval_ms / MIN_TRAINING_SHARE;
}

static void add_report(struct history *history, const struct journal *journal,
                       const struct journal_row *row, size_t field)
{
    struct past_attempt *attempt = &history->attempts[history->attempt_count - 1];
    struct past_report new = {
        .row = row->number,
        .kind = &journal->kinds[row->kind],
        .written_ms = row->written_ms ? row->written_ms : JOURNAL_MAX_MS,
        .value = row->values[field],
        .has_counter = script_progress_is_known(&row->progress),
    };
    if (attempt->end > attempt->begin) {
        const struct past_report *last = &history->reports[attempt->end - 1];
        history->interval_ms = MIN(history->interval_ms, new.written_ms - last->written_ms);
        history->has_ties |= new.value == last->value;
    }
    history->slack_ms = MAX(history->slack_ms, slack_of(new.kind));
    history->is_downsampled |= row->dropped > 0;
    PUSH(history->reports, history->report_count, new);
    attempt->end++;
}

static void read_history(struct history *history, const struct journal *journal,
                         const struct chosen_fields *fields)
{
    struct journal_cursor cursor = { 0 };
    PUSH(history->attempts, history->attempt_count, ((struct past_attempt){ 0 }));
    for (struct journal_entry entry; journal_next(journal, &cursor, &entry);) {
        size_t attempt = history->attempt_count - 1;
        size_t count = history->report_count;
        switch (entry.type) {
        case ENTRY_RESTART:
            PUSH(history->attempts, history->attempt_count,
                 ((struct past_attempt){ count, count, entry.restart.save }));
            break;
        case ENTRY_STARTED_OVER:
            history->attempts[attempt].restored = 0;
            break;
        case ENTRY_SAVE:
            PUSH(history->saves, history->save_count,
                 ((struct past_save){ entry.save, attempt, count }));
            break;
        case ENTRY_ROW:
            if (entry.row.kind < fields->len && fields->items[entry.row.kind] >= 0)
                add_report(history, journal, &entry.row, (size_t)fields->items[entry.row.kind]);
            break;
        }
    }
}

/* Where a save lies among the reports of its attempt. */
struct place {
    size_t next;    /* the index of the first report that is clearly later */
    bool at_report; /* the report before that came too close to the save to tell their order */
};

static struct place place_of(const struct history *history, const struct past_save *save,
                             int64_t saved_ms)
{
    const struct past_attempt *attempt = &history->attempts[save->attempt];
    const struct past_report *reports = history->reports;
    size_t next = save->announced_at;
    while (next < attempt->end && reports[next].written_ms <= saved_ms + history->slack_ms)
        next++;
    while (next > attempt->begin && reports[next - 1].written_ms > saved_ms + history->slack_ms)
        next--;
    return (struct place){ next, next > attempt->begin &&
                                     reports[next - 1].written_ms >= saved_ms - history->slack_ms };
}

/* A file that is only ever written before an attempt's first report may hold just its settings. */
static bool is_periodic(const struct history *history, const struct past_save *save)
{
    for (size_t i = history->save_count; i-- > 0 && save->mark.saved_ms;) {
        const struct past_save *other = &history->saves[i];
        if (other->mark.name == save->mark.name &&
            place_of(history, other, other->mark.saved_ms).next >
                history->attempts[other->attempt].begin)
            return true;
    }
    return false;
}

/* True if the mark tells of the very first save since the mark before. */
static bool has_exact_first(const struct history *history, const struct past_save *save)
{
    return save->mark.first_saved_ms && save->mark.unwatched_ms < history->interval_ms;
}

static void find_period(struct history *history)
{
    const struct past_save *last = NULL;
    size_t period = 0;
    size_t periods = 0;
    for (size_t i = 0; i < history->save_count; i++) {
        const struct past_save *save = &history->saves[i];
        if (!is_periodic(history, save))
            continue;
        history->saves_first |= place_of(history, save, save->mark.saved_ms).next ==
                                history->attempts[save->attempt].begin;
        if (last && last->attempt == save->attempt && has_exact_first(history, save)) {
            size_t from = place_of(history, last, last->mark.saved_ms).next;
            size_t to = place_of(history, save, save->mark.first_saved_ms).next;
            if (to <= from) {
                history->saves_midway |= to < history->attempts[save->attempt].end;
            } else if (periods++ == 0) {
                period = to - from;
            } else if (to - from != period) {
                return;
            }
        }
        last = save;
    }
    history->ends_with_save =
        last && place_of(history, last, last->mark.saved_ms).next == history->report_count;
    history->period = periods >= MIN_PERIODS ? period : 0;
}

/* One attempt that went on from a save of another. */
struct resume {
    const struct past_attempt *old;
    const struct past_attempt *new;
    const struct past_save *restored;
    struct place from;             /* of the restored save */
    const struct past_save *first; /* the new attempt's first periodic save, or NULL */
    struct place to;               /* of that save */
};

/* A save in answer to SIGTERM holds all that was reported before its mark. */
static struct resume describe_resume(const struct history *history, size_t attempt,
                                     const struct past_save *restored)
{
    const struct journal_save *mark = &restored->mark;
    struct resume resume = {
        .old = &history->attempts[restored->attempt],
        .new = &history->attempts[attempt],
        .restored = restored,
        .from = mark->answers_stop ? (struct place){ restored->announced_at, true }
                                   : place_of(history, restored, mark->saved_ms),
    };
    for (size_t i = 0; i < history->save_count && !resume.first; i++) {
        const struct past_save *save = &history->saves[i];
        if (save->attempt != attempt || !save->mark.first_saved_ms || !is_periodic(history, save))
            continue;
        resume.first = save;
        resume.to = place_of(history, save, save->mark.first_saved_ms);
    }
    return resume;
}

/* True if the new attempt's first report has the value of this one of the old attempt. */
static bool repeats(const struct history *history, const struct resume *resume, size_t index)
{
    return index >= resume->old->begin && index < resume->old->end &&
           history->reports[index].value == history->reports[resume->new->begin].value;
}

/* True if there is a sign, beside the counts, that the report after the restored save is its own.
 */
static bool seems_to_save_first(const struct history *history, const struct resume *resume)
{
    const struct past_report *next = &history->reports[resume->from.next];
    int64_t saved_ms = resume->restored->mark.saved_ms;
    return resume->from.next == resume->old->begin ||
           (history->saves_first && !history->saves_midway) ||
           next[0].written_ms - saved_ms < saved_ms - next[-1].written_ms;
}

/* If only one of the two saves is at a report, some report's time may have been taken late. */
static bool can_count(const struct history *history, const struct resume *resume)
{
    return history->period && resume->first && has_exact_first(history, resume->first) &&
           resume->from.at_report == resume->to.at_report && !resume->restored->mark.answers_stop &&
           is_periodic(history, resume->restored);
}

/* An attempt that saves before it reports shows that the restored save only seemed to follow its
 * report. */
static size_t keep_by_place(const struct history *history, const struct resume *resume)
{
    const struct journal_save *mark = &resume->restored->mark;
    size_t next = resume->from.next;
    if (!resume->from.at_report || repeats(history, resume, next - 1))
        return UNDECIDED;
    if (mark->answers_stop)
        return next;
    const struct past_report *own = &history->reports[next - 1];
    bool saves_first = resume->first && resume->to.next == resume->new->begin;
    return !saves_first && resume_alignment_covers_save(own->kind, own->written_ms, mark->saved_ms,
                                                        history->interval_ms)
               ? next
               : UNDECIDED;
}

/* A script that saves on improvement or by the clock may keep a period except at this resume. So
 * each count needs a second sign: that the script ends with a save, that it saves before it
 * evaluates, or that it evaluates the loaded model first. */
static size_t keep_by_counts(const struct history *history, const struct resume *resume)
{
    size_t next = resume->from.next;
    size_t made = resume->to.next - resume->new->begin;
    bool seems_owed = next < resume->old->end && !resume->from.at_report &&
                      seems_to_save_first(history, resume) && !repeats(history, resume, next);
    bool may_be_again = repeats(history, resume, next - 1);
    if (made == history->period && !history->ends_with_save && !repeats(history, resume, next))
        return keep_by_place(history, resume);
    if (made == history->period)
        return seems_owed || (may_be_again && history->saves_midway) ? UNDECIDED : next;
    if (made == history->period + 1)
        return may_be_again ? next - 1 : UNDECIDED;
    if (made + 1 != history->period || next == resume->old->end)
        return UNDECIDED;
    return !history->saves_midway && (made == 0 || seems_owed) ? next + 1 : UNDECIDED;
}

static size_t keep_by_value(const struct history *history, const struct resume *resume)
{
    size_t next = resume->from.next;
    for (size_t i = next > 0 ? next - 1 : 0; i <= next + 1 && !history->has_ties; i++)
        if (repeats(history, resume, i))
            return i;
    return UNDECIDED;
}

/* A commit whose newest file has another name than the script's saves may hold only a temporary
 * file, which was about to be renamed. */
static bool has_usual_name(const struct history *history, const struct resume *resume)
{
    int64_t name = resume->restored->mark.name;
    for (size_t i = 0; i < history->save_count && !resume->first; i++)
        if (&history->saves[i] != resume->restored && history->saves[i].mark.name == name)
            return true;
    return resume->first && resume->first->mark.name == name;
}

/* Returns the index of the old attempt's first report that the new one makes again. */
static size_t find_first_redone(const struct history *history, const struct resume *resume,
                                struct resume_alignment *out)
{
    bool can_order = resume->restored->mark.answers_stop ||
                     (has_usual_name(history, resume) && !history->is_downsampled &&
                      history->interval_ms >= MIN_SLACKS_PER_INTERVAL * history->slack_ms);
    size_t redone = UNDECIDED;
    if (resume->new->end > resume->new->begin) {
        if (can_order && can_count(history, resume)) {
            redone = keep_by_counts(history, resume);
            out->reports_first |= redone <= resume->from.next && !resume->from.at_report;
        } else if (can_order) {
            redone = keep_by_place(history, resume);
        }
        redone = redone == UNDECIDED ? keep_by_value(history, resume) : redone;
    }
    out->is_doubtful |= redone == UNDECIDED;
    return redone == UNDECIDED ? resume->from.next : redone;
}

static const struct past_save *find_restored(const struct history *history, size_t attempt)
{
    for (size_t i = history->save_count; i-- > 0;) {
        const struct past_save *save = &history->saves[i];
        if (save->attempt < attempt && save->mark.id == history->attempts[attempt].restored)
            return save;
    }
    return NULL;
}

static bool lacks_counter(const struct history *history, const struct past_attempt *attempt)
{
    return attempt->end > attempt->begin && !history->reports[attempt->end - 1].has_counter;
}

/* It goes back from the last attempt that has reported. The attempts between a save and the one
 * that went on from it led nowhere, so they must drop no report. */
struct resume_alignment resume_alignment_find(const struct journal *journal,
                                              const struct chosen_fields *fields)
{
    struct resume_alignment found = { 0 };
    if (!journal->has_resumed)
        return found;
    AUTO(history_free) struct history history = { .interval_ms = INT64_MAX };
    read_history(&history, journal, fields);
    if (!history.reports)
        return found;
    size_t attempt = history.attempt_count - 1;
    while (attempt > 0 && history.attempts[attempt].begin == history.report_count)
        attempt--;
    if (!lacks_counter(&history, &history.attempts[attempt]))
        return found;

    find_period(&history);
    while (found.len + 1 < history.attempt_count)
        PUSH(found.kept_rows, found.len, -1);
    for (const struct past_save *save; (save = find_restored(&history, attempt));
         attempt = save->attempt) {
        if (!lacks_counter(&history, &history.attempts[save->attempt]))
            continue;
        struct resume resume = describe_resume(&history, attempt, save);
        size_t redone = find_first_redone(&history, &resume, &found);
        found.kept_rows[attempt - 1] = redone > 0 ? history.reports[redone - 1].row : 0;
        for (size_t between = save->attempt + 1; between < attempt; between++)
            found.kept_rows[between - 1] = INT64_MAX;
    }
    return found;
}
