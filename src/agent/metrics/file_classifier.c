#include "agent/metrics/file_classifier.h"

#include "agent/metrics/metric_tail.h"
#include "agent/metrics/name_hints.h"
#include "base/fs.h"
#include "base/path_glob_match.h"
#include "wire/message.h"

#define SAMPLE_BYTES (256 * KIB)

/* A table with more rows than this and no step column is taken for data. */
#define MAX_ROWS_BY_NAME 1000
#define MAX_ROWS_BY_FORMAT 100

/* A file whose only sign of metrics is a step column is taken for data if it is larger than this
 * when first seen. */
#define MAX_BYTES_BY_STEP MIB

struct evidence {
    const char *metric;
    const struct file_rows *rows;
    size_t row_count;
    bool has_metric;
    bool has_step;
    bool has_samples;
};

static bool has_extension(const char *name, const char *const *extensions, size_t count)
{
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < count; i++)
        if (span_equals_any_case(span_of(dot + 1), span_of(extensions[i])))
            return true;
    return false;
}

static bool is_free_text(const char *name)
{
    static const char *const extensions[] = { "log", "txt" };
    return has_extension(name, extensions, ARRAY_LEN(extensions));
}

bool file_classifier_accepts_folder(const char *name)
{
    static const char *const others[] = {
        ".*",      "wandb",        "checkpoint[-_][0-9]*", "tmp-checkpoint-*",
        "*cache*", "node_modules", "site-packages",        OUTPUT_SET_ASIDE,
    };
    return !glob_match_name(others, ARRAY_LEN(others), name);
}

enum file_hint file_classifier_hint(const char *name)
{
    static const char *const extensions[] = { "csv", "tsv", "json", "jsonl", "ndjson" };
    if (*name != '.' && strstr(name, "tfevents"))
        return HINT_EVENTS;
    if (*name == '.' ||
        !(has_extension(name, extensions, ARRAY_LEN(extensions)) || is_free_text(name)))
        return HINT_NEVER;
    struct span stem = { name, strrchr(name, '.') };
    enum name_kind kind = name_hints_classify(stem);
    if (kind == NAME_UNKNOWN)
        return name_hints_contains(stem, "epoch") || name_hints_is_step(stem) ? HINT_NAME
                                                                              : HINT_FORMAT;
    return kind == NAME_METRICS ? HINT_NAME : HINT_NEVER;
}

static void examine_cell(void *context, struct span name, struct span value)
{
    struct evidence *evidence = context;
    evidence->has_metric = evidence->has_metric || name_hints_contains_any(name, evidence->metric);
    evidence->has_step = evidence->has_step || name_hints_is_step(name);
    evidence->has_samples =
        evidence->has_samples || (span_len(value) > 0 && name_hints_is_sample_column(name) &&
                                  !name_hints_contains_any(name, evidence->metric));
}

static void examine_row(void *context, struct span row)
{
    struct evidence *evidence = context;
    if (evidence->row_count++ == 0 || evidence->rows->format != FILE_ROWS_CSV)
        file_rows_split(evidence->rows, row, (struct cell_sink){ examine_cell, evidence });
}

/* Tells a table from an ordinary log. Both have commas, but a log's first line also has numbers. */
static bool has_table_header(const struct evidence *evidence)
{
    struct span header = span_of_buf(&evidence->rows->header);
    for (size_t i = 0; i < span_len(header); i++)
        if (is_one_of(header.at[i], ":=") ||
            (header.at[i] == ' ' && is_digit(span_peek(header, i + 1))))
            return false;
    return evidence->has_step && memchr(header.at, evidence->rows->delimiter, span_len(header));
}

static bool is_data(const struct evidence *evidence, bool is_named, off_t size)
{
    bool is_document = evidence->rows->was_document;
    if (evidence->has_samples && !(is_named && (evidence->has_step || is_document)))
        return true;
    if (evidence->has_step || (is_named && is_document))
        return false;
    return evidence->row_count > (is_named ? MAX_ROWS_BY_NAME : MAX_ROWS_BY_FORMAT) ||
           (size > SAMPLE_BYTES && !is_document);
}

enum file_relevance file_classifier_relevance(const char *path, const char *metric,
                                              const struct append_watch *appends)
{
    enum file_hint hint = file_classifier_hint(basename(path));
    if (hint == HINT_EVENTS)
        return RELEVANCE_METRIC;
    AUTO(metric_tail_free)
    struct metric_tail *tail = metric_tail_new(path, TAIL_ROWS, appends);
    struct stat info;
    AUTO_FD int fd = metric_tail_open(tail, &info);
    if (fd < 0)
        return RELEVANCE_NONE;

    struct file_rows *rows = &tail->rows;
    struct evidence evidence = { .metric = metric, .rows = rows };
    struct line_sink sink = { examine_row, &evidence };
    file_rows_read(rows, fd, MIN(info.st_size, SAMPLE_BYTES), info.st_size <= SAMPLE_BYTES, sink);
    if (rows->format == FILE_ROWS_JSON && rows->offset == 0 &&
        info.st_size <= FILE_ROWS_MAX_DOCUMENT)
        file_rows_read(rows, fd, info.st_size, false, sink);

    bool is_plain_log =
        is_free_text(path) && rows->format == FILE_ROWS_CSV && !has_table_header(&evidence);
    if (evidence.row_count == 0 || is_plain_log ||
        is_data(&evidence, hint == HINT_NAME, info.st_size))
        return RELEVANCE_NONE;
    if (evidence.has_metric)
        return RELEVANCE_METRIC;
    return hint == HINT_NAME || (evidence.has_step && info.st_size <= MAX_BYTES_BY_STEP)
               ? RELEVANCE_OTHER
               : RELEVANCE_NONE;
}
