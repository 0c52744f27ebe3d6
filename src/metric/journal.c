#include "metric/journal.h"

#include <math.h>

#include "base/text.h"
#include "metric/number_codec.h"
#include "metric/parse/vocabulary.h"

/* Lines that differ only in a word, such as a name or an id, make at most this many kinds. */
#define MAX_KINDS_PER_OUTLINE 32

/* Each entry starts with a tag. A row's tag is TAG_ROW plus the index of its kind. */
enum tag {
    TAG_KIND,
    TAG_RESTART,
    TAG_STARTED_OVER,
    TAG_SAVE,
    TAG_ROW,
};

static void code_restart(struct codec *codec, struct journal_restart *restart)
{
    restart->attempt = number_codec_count(codec, restart->attempt);
    restart->kept_row = number_codec_count(codec, restart->kept_row);
    restart->save = number_codec_count(codec, restart->save);
    codec_bool(codec, &restart->from_scratch);
    codec_bool(codec, &restart->may_ignore);
    codec_bool(codec, &restart->awaits_report);
}

/* Codes a time on the worker's clock as its difference from another, which may be negative. */
static int64_t code_time(struct codec *codec, int64_t time_ms, int64_t base_ms)
{
    int64_t difference = MIN(time_ms, JOURNAL_MAX_MS) - base_ms;
    uint64_t coded = (uint64_t)llabs(difference) << 1 | (difference < 0);
    number_codec_unsigned(codec, &coded);
    difference = (int64_t)MIN(coded >> 1, (uint64_t)JOURNAL_MAX_MS);
    return MIN(MAX(base_ms + (coded & 1 ? -difference : difference), 0), JOURNAL_MAX_MS);
}

static void code_save(struct codec *codec, const struct journal_cursor *before,
                      struct journal_save *save)
{
    save->id = number_codec_count(codec, save->id);
    save->saved_ms = code_time(codec, save->saved_ms, before->written_ms);
    save->first_saved_ms = code_time(codec, save->first_saved_ms, save->saved_ms);
    save->unwatched_ms = number_codec_count(codec, save->unwatched_ms);
    save->name = number_codec_count(codec, save->name);
    codec_bool(codec, &save->answers_stop);
}

/* A row's number and times are coded as differences from the previous row. */
static void code_row(struct codec *codec, const struct journal_cursor *before,
                     struct journal_row *row, double *values, size_t count)
{
    row->number = before->number + number_codec_count(codec, row->number - before->number);
    row->dropped = number_codec_count(codec, row->dropped);
    row->at_ms = before->at_ms + number_codec_count(codec, row->at_ms - before->at_ms);
    row->written_ms = code_time(codec, row->written_ms, before->written_ms);
    for (size_t i = 0; i < count; i++)
        number_codec_real(codec, &values[i]);
}

static bool differ(double a, double b)
{
    return !isnan(a) && !isnan(b) && a != b;
}

/* Updates `progress` from the first counter of each type on the row, and returns the row's fold. A
 * new fold or epoch resets the finer counters. */
static double update_progress(struct script_progress *progress, const struct journal_kind *kind,
                              const double *values)
{
    struct script_progress own = { NAN, NAN, NAN, NAN, NAN };
    const struct line_field *fields = kind->kind.fields;
    double repeat = NAN;
    for (size_t i = kind->kind.field_count; i-- > 0;) {
        bool has_total = i + 1 < kind->kind.field_count && (fields[i + 1].form & VALUE_TOTAL);
        if (!fields[i].counter || !isfinite(values[i]))
            continue;
        if (fields[i].counter == WORD_EPOCH) {
            own.epoch = values[i];
            own.epoch_total = has_total ? values[i + 1] : NAN;
        } else if (fields[i].roles & WORD_REPEAT) {
            repeat = values[i];
        } else if (values[i] == rint(values[i]) && fields[i].counter != WORD_BATCH) {
            *(fields[i].counter == WORD_FOLD ? &own.fold : &own.step) = values[i];
        }
    }
    if (kind->step_field >= 0 && isfinite(values[kind->step_field]))
        own.named_step = values[kind->step_field];
    if (differ(own.fold, progress->fold))
        progress->epoch = progress->step = NAN;
    if (differ(own.epoch, progress->epoch))
        progress->step = NAN;
    *progress = (struct script_progress){
        .fold = isnan(own.fold) ? progress->fold : own.fold,
        .epoch = isnan(own.epoch) ? progress->epoch : own.epoch,
        .epoch_total = isnan(own.epoch_total) ? progress->epoch_total : own.epoch_total,
        .step = isnan(own.step) ? progress->step : own.step,
        .named_step = isnan(own.named_step) ? progress->named_step : own.named_step,
    };
    return isnan(progress->fold) && isnan(own.step) ? repeat : progress->fold;
}

static void read_row(const struct journal_kind *kind, struct codec *codec,
                     struct journal_cursor *cursor, struct journal_row *row)
{
    struct script_progress *progress = &cursor->progress[kind->stream];
    code_row(codec, cursor, row, cursor->values, kind->kind.field_count);
    if (codec->failed)
        return;
    if (!(cursor->active_streams & 1U << kind->stream))
        *progress = (struct script_progress){ NAN, NAN, NAN, NAN, NAN };
    cursor->active_streams |= 1U << kind->stream;
    double fold = update_progress(progress, kind, cursor->values);
    cursor->number = row->number;
    cursor->at_ms = row->at_ms;
    cursor->written_ms = row->written_ms;
    row->values = cursor->values;
    row->progress = *progress;
    row->progress.fold = fold;
}

static struct codec codec_at(const struct journal *journal, size_t offset)
{
    return (
        struct codec){ .in = { buf_str(&journal->bytes) + offset, journal->bytes.len - offset } };
}

bool journal_next(const struct journal *journal, struct journal_cursor *cursor,
                  struct journal_entry *out)
{
    struct codec codec = codec_at(journal, cursor->offset);
    int64_t tag = TAG_KIND;
    while (!codec.failed && (tag = number_codec_count(&codec, 0)) == TAG_KIND)
        codec_bytes(&codec, &(struct bytes){ 0 });
    if (codec.failed || tag >= TAG_ROW + (int64_t)journal->kind_count)
        return false;
    if (tag >= TAG_ROW) {
        *out = (struct journal_entry){ ENTRY_ROW, .row.kind = (size_t)(tag - TAG_ROW) };
        read_row(&journal->kinds[out->row.kind], &codec, cursor, &out->row);
    } else if (tag == TAG_RESTART) {
        *out = (struct journal_entry){ .type = ENTRY_RESTART };
        code_restart(&codec, &out->restart);
        cursor->active_streams = 0;
    } else if (tag == TAG_SAVE) {
        *out = (struct journal_entry){ .type = ENTRY_SAVE };
        code_save(&codec, cursor, &out->save);
    } else {
        *out = (struct journal_entry){ .type = ENTRY_STARTED_OVER };
    }
    if (!codec.failed)
        cursor->offset = journal->bytes.len - codec.in.len;
    return !codec.failed;
}

static size_t find_stream(const struct journal *journal, const struct line_kind *kind)
{
    size_t unused = 1;
    if (kind->origin == FROM_OUTPUT || line_kind_find_field(kind, FIELD_REPORT) >= 0)
        return 0;
    for (size_t i = 0; i < journal->kind_count; i++) {
        const struct journal_kind *other = &journal->kinds[i];
        if (other->stream > 0 && other->kind.origin == kind->origin &&
            text_equal(other->kind.file, kind->file))
            return other->stream;
        unused = MAX(unused, other->stream + 1);
    }
    return MIN(unused, JOURNAL_STREAMS - 1);
}

/* Adds the kinds at the `end` cursor to the list of kinds. */
static void index_kinds(struct journal *journal)
{
    struct codec codec = codec_at(journal, journal->end.offset);
    while (codec.in.len > 0 && number_codec_count(&codec, 0) == TAG_KIND) {
        struct codec body = { 0 };
        struct journal_kind new = { .step_field = -1 };
        codec_bytes(&codec, &body.in);
        line_kind_code(&body, &new.kind);
        if (body.failed) {
            line_kind_free(&new.kind);
            return;
        }
        for (size_t i = new.kind.field_count; i-- > 0 && journal->step;) {
            const struct line_field *field = &new.kind.fields[i];
            if (!field->is_echo &&
                span_equals_any_case(span_of(field->name), span_of(journal->step)))
                new.step_field = (int)i;
        }
        new.stream = find_stream(journal, &new.kind);
        new.last_values = xcalloc(new.kind.field_count, sizeof(double));
        PUSH(journal->kinds, journal->kind_count, new);
        journal->field_count += new.kind.field_count;
        journal->end.offset = journal->bytes.len - codec.in.len;
    }
}

/* Reads the entry at the `end` cursor into the totals. Appending and opening both come through
 * here, so a reopened journal is identical to the one that was saved. */
static bool index_entry(struct journal *journal, struct journal_entry *entry)
{
    index_kinds(journal);
    size_t start = journal->end.offset;
    if (!journal_next(journal, &journal->end, entry))
        return false;
    journal->has_resumed |= entry->type == ENTRY_RESTART && entry->restart.save;
    if (entry->type == ENTRY_ROW) {
        struct journal_kind *kind = &journal->kinds[entry->row.kind];
        kind->count += 1 + entry->row.dropped;
        kind->kept++;
        kind->bytes += journal->end.offset - start;
        kind->last_row = entry->row.number;
        memcpy(kind->last_values, entry->row.values, kind->kind.field_count * sizeof(double));
    }
    return true;
}

void journal_open(struct journal *journal, struct buf *bytes, const char *step)
{
    *journal = (struct journal){ .bytes = *bytes };
    *bytes = (struct buf){ 0 };
    xstrset(&journal->step, step);
    for (struct journal_entry entry; index_entry(journal, &entry);)
        continue;
    buf_set_len(&journal->bytes, journal->end.offset);
    journal->unchanged = journal->bytes.len;
}

void journal_free(struct journal *journal)
{
    for (size_t i = 0; i < journal->kind_count; i++) {
        line_kind_free(&journal->kinds[i].kind);
        free(journal->kinds[i].last_values);
    }
    free(journal->kinds);
    free(journal->step);
    buf_free(&journal->bytes);
    *journal = (struct journal){ 0 };
}

static size_t add_kind(struct journal *journal, struct line_kind *kind)
{
    AUTO(buf_free) struct buf body = { 0 };
    struct codec codec = { .out = &journal->bytes };
    line_kind_code(&(struct codec){ .out = &body }, kind);
    number_codec_count(&codec, TAG_KIND);
    codec_bytes(&codec, &(struct bytes){ body.data, body.len });
    index_kinds(journal);
    return journal->kind_count - 1;
}

static struct journal_entry add_row(struct journal *journal, struct journal_row row, double *values)
{
    struct codec codec = { .out = &journal->bytes };
    struct journal_entry entry;
    number_codec_count(&codec, TAG_ROW + (int64_t)row.kind);
    code_row(&codec, &journal->end, &row, values, journal->kinds[row.kind].kind.field_count);
    index_entry(journal, &entry);
    return entry;
}

static size_t count_with_outline(const struct journal *journal, uint64_t outline)
{
    size_t count = 0;
    for (size_t i = 0; i < journal->kind_count; i++)
        count += journal->kinds[i].kind.outline == outline;
    return count;
}

/* The progress lines of training and of evaluation may differ only in the length of the pass, so
 * a second length makes a second kind. */
static size_t find_kind(struct journal *journal, const struct sourced_line *line, bool is_overflow)
{
    uint64_t hash = line_kind_hash(line, is_overflow);
    double total = line_kind_pass_length(line->line);
    int64_t pass = 0;
    for (size_t i = 0; i < journal->kind_count; i++) {
        const struct line_kind *kind = &journal->kinds[i].kind;
        if (kind->hash != hash || kind->field_count != line->line->count)
            continue;
        if (kind->total == total || kind->pass > 0)
            return i;
        pass = 1;
    }
    if (!is_overflow &&
        count_with_outline(journal, line_kind_hash(line, true)) >= MAX_KINDS_PER_OUTLINE)
        return find_kind(journal, line, true);
    struct line_kind kind;
    line_kind_init(&kind, line, pass, is_overflow);
    size_t index = add_kind(journal, &kind);
    line_kind_free(&kind);
    return index;
}

struct journal_entry journal_add_line(struct journal *journal, const struct sourced_line *line,
                                      int64_t at_ms, int64_t written_ms)
{
    double values[METRIC_MAX_PER_LINE];
    for (size_t i = 0; i < line->line->count; i++)
        values[i] = line->line->values[i].value;
    struct journal_row row = { find_kind(journal, line, false), journal->end.number + 1,
                               .at_ms = at_ms, .written_ms = written_ms };
    return add_row(journal, row, values);
}

struct journal_entry journal_add_mark(struct journal *journal, struct journal_entry mark)
{
    struct codec codec = { .out = &journal->bytes };
    if (mark.type == ENTRY_RESTART) {
        number_codec_count(&codec, TAG_RESTART);
        code_restart(&codec, &mark.restart);
    } else if (mark.type == ENTRY_SAVE) {
        number_codec_count(&codec, TAG_SAVE);
        code_save(&codec, &journal->end, &mark.save);
    } else {
        number_codec_count(&codec, TAG_STARTED_OVER);
    }
    index_entry(journal, &mark);
    return mark;
}

void journal_filter(struct journal *journal,
                    bool (*keep)(void *context, const struct journal_entry *entry), void *context)
{
    struct copied {
        size_t index; /* in the new journal, from 1 */
        int64_t dropped;
    };
    AUTO_FREE struct copied *kinds = xcalloc(journal->kind_count, sizeof(*kinds));
    struct journal new;
    struct journal_cursor cursor = { 0 };
    journal_open(&new, &(struct buf){ 0 }, journal->step);
    for (struct journal_entry entry; journal_next(journal, &cursor, &entry);) {
        bool is_kept = keep(context, &entry);
        if (entry.type != ENTRY_ROW) {
            if (is_kept)
                journal_add_mark(&new, entry);
            continue;
        }
        struct journal_row row = entry.row;
        struct copied *kind = &kinds[row.kind];
        kind->dropped += row.dropped + !is_kept;
        if (!is_kept)
            continue;
        if (!kind->index)
            kind->index = 1 + add_kind(&new, &journal->kinds[row.kind].kind);
        row.kind = kind->index - 1;
        row.dropped = kind->dropped;
        kind->dropped = 0;
        add_row(&new, row, cursor.values);
    }
    journal_free(journal);
    *journal = new;
}

struct truncation {
    int64_t row;
    int64_t attempt;
    bool is_reached;
};

static bool precedes_truncation(void *context, const struct journal_entry *entry)
{
    struct truncation *truncation = context;
    truncation->is_reached |= entry->type == ENTRY_ROW && entry->row.number > truncation->row;
    truncation->is_reached |=
        entry->type == ENTRY_RESTART && entry->restart.attempt >= truncation->attempt;
    return !truncation->is_reached;
}

void journal_truncate(struct journal *journal, int64_t row, int64_t attempt)
{
    journal_filter(journal, precedes_truncation,
                   &(struct truncation){ .row = row, .attempt = attempt });
}

double journal_value_of_form(const struct journal *journal, const struct journal_row *row,
                             unsigned form)
{
    const struct line_kind *kind = &journal->kinds[row->kind].kind;
    for (size_t i = 0; i < kind->field_count; i++) {
        if (kind->fields[i].form & form)
            return row->values[i];
    }
    return NAN;
}
