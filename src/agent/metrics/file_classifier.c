#include "agent/metrics/file_classifier.h"

#include "agent/metrics/metric_tail.h"
#include "agent/metrics/name_hints.h"
#include "base/fs.h"
#include "base/glob.h"
#include "wire/message.h"

#define SAMPLE_BYTES (256 * KIB)

/* With more rows and no column of steps, a table is data. */
#define MOST_ROWS_BY_NAME 1000
#define MOST_ROWS_BY_FORMAT 100

/* A file that has only a column of steps to show is data if it is larger when it is first seen. */
#define MOST_BYTES_BY_STEP MIB

struct survey {
    const char *metric;
    const struct file_rows *rows;
    size_t row_count;
    bool has_metric;
    bool has_step;
    bool has_samples;
};

static bool has_ending(const char *name, const char *const *endings, size_t count)
{
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < count; i++)
        if (span_equals_any_case(span_of(dot + 1), span_of(endings[i])))
            return true;
    return false;
}

static bool is_free_text(const char *name)
{
    static const char *const endings[] = { "log", "txt" };
    return has_ending(name, endings, ARRAY_LEN(endings));
}

bool file_classifier_of_folder(const char *name)
{
    static const char *const others[] = {
        ".*",      "wandb",        "checkpoint[-_][0-9]*", "tmp-checkpoint-*",
        "*cache*", "node_modules", "site-packages",        OUTPUT_SET_ASIDE,
    };
    return !glob_match_name(others, ARRAY_LEN(others), name);
}

enum file_classifier_hint file_classifier_of_name(const char *name)
{
    static const char *const endings[] = { "csv", "tsv", "json", "jsonl", "ndjson" };
    if (*name != '.' && strstr(name, "tfevents"))
        return HINT_EVENTS;
    if (*name == '.' || !(has_ending(name, endings, ARRAY_LEN(endings)) || is_free_text(name)))
        return HINT_NEVER;
    struct span stem = { name, strrchr(name, '.') };
    enum name_kind kind = name_hints_classify(stem);
    if (kind == NAME_UNKNOWN)
        return name_hints_holds(stem, "epoch") || name_hints_is_step(stem) ? HINT_NAME
                                                                           : HINT_FORMAT;
    return kind == NAME_METRICS ? HINT_NAME : HINT_NEVER;
}

static void survey_cell(void *context, struct span name, struct span value)
{
    struct survey *survey = context;
    survey->has_metric = survey->has_metric || name_hints_holds(name, survey->metric);
    survey->has_step = survey->has_step || name_hints_is_step(name);
    survey->has_samples =
        survey->has_samples || (span_len(value) > 0 && name_hints_is_of_a_sample(name) &&
                                !name_hints_holds(name, survey->metric));
}

static void survey_row(void *context, struct span row)
{
    struct survey *survey = context;
    if (survey->row_count++ == 0 || survey->rows->format != FILE_ROWS_CSV)
        file_rows_split(survey->rows, row, (struct cell_sink){ survey_cell, survey });
}

/* The lines of an ordinary log have commas too, but its first has numbers as well as names. */
static bool has_table_header(const struct survey *survey)
{
    struct span header = span_of_buf(&survey->rows->header);
    for (size_t i = 0; i < span_len(header); i++)
        if (is_one_of(header.at[i], ":=") ||
            (header.at[i] == ' ' && is_digit(span_peek(header, i + 1))))
            return false;
    return survey->has_step && memchr(header.at, survey->rows->delimiter, span_len(header));
}

static bool is_data(const struct survey *survey, bool is_named, off_t size)
{
    bool is_document = survey->rows->was_document;
    if (survey->has_samples && !(is_named && (survey->has_step || is_document)))
        return true;
    if (survey->has_step || (is_named && is_document))
        return false;
    return survey->row_count > (is_named ? MOST_ROWS_BY_NAME : MOST_ROWS_BY_FORMAT) ||
           (size > SAMPLE_BYTES && !is_document);
}

enum file_classifier file_classifier_of_file(const char *path, const char *metric,
                                             const struct append_watch *appends)
{
    enum file_classifier_hint hint = file_classifier_of_name(basename(path));
    if (hint == HINT_EVENTS)
        return FILE_CLASSIFIER_METRIC;
    AUTO(metric_tail_free)
    struct metric_tail *follower = metric_tail_new(path, FOLLOW_ROWS, appends);
    struct stat info;
    AUTO_FD int fd = metric_tail_open(follower, &info);
    if (fd < 0)
        return FILE_CLASSIFIER_NONE;

    struct file_rows *rows = &follower->rows;
    struct survey survey = { .metric = metric, .rows = rows };
    struct line_sink sink = { survey_row, &survey };
    file_rows_read(rows, fd, MIN(info.st_size, SAMPLE_BYTES), info.st_size <= SAMPLE_BYTES, sink);
    if (rows->format == FILE_ROWS_JSON && rows->offset == 0 &&
        info.st_size <= FILE_ROWS_MAX_DOCUMENT)
        file_rows_read(rows, fd, info.st_size, false, sink);

    bool is_prose =
        is_free_text(path) && rows->format == FILE_ROWS_CSV && !has_table_header(&survey);
    if (survey.row_count == 0 || is_prose || is_data(&survey, hint == HINT_NAME, info.st_size))
        return FILE_CLASSIFIER_NONE;
    if (survey.has_metric)
        return FILE_CLASSIFIER_METRIC;
    return hint == HINT_NAME || (survey.has_step && info.st_size <= MOST_BYTES_BY_STEP)
               ? FILE_CLASSIFIER_OTHER
               : FILE_CLASSIFIER_NONE;
}
