#include "agent/metrics/json_document.h"

#include "agent/metrics/json_scan.h"
#include "agent/metrics/name_hints.h"
#include "base/strlist.h"

#define MAX_LISTS 256
#define MAX_TOP_NAMES 256
#define MAX_NAME_BYTES 256
#define MAX_SCALAR_BYTES 64

/* A longer row is split, so that it stays within the coordinator's limit for a row. */
#define ROW_BYTES (32 * KIB)

struct list {
    char *prefix; /* the dotted name of the enclosing object */
    struct span key;
    struct json_members points;
    size_t len;
    bool has_objects;
};

struct document {
    struct line_sink sink;
    struct strlist top_names; /* the names of the top-level scalars */
    struct list lists[MAX_LISTS];
    size_t list_count;
    struct buf row;
};

static bool is_object(struct span value)
{
    return span_peek(value, 0) == '{';
}

static bool is_scalar(struct span value)
{
    return !is_one_of(span_peek(value, 0), "{[");
}

/* pandas writes a column as {"0": 0.9, "1": 0.7}, and scripts key their epochs the same way. */
static bool is_list(struct span value)
{
    if (!is_object(value))
        return !is_scalar(value);
    struct json_members members = json_scan_members(value);
    for (struct json_member member; json_scan_next(&members, &member);)
        if (span_skip(&member.key, is_digit) == 0 || span_len(member.key) > 0)
            return false;
    return true;
}

static bool has_scalar(struct span object, bool (*is_named)(struct span))
{
    struct json_members members = json_scan_members(object);
    for (struct json_member member; json_scan_next(&members, &member);)
        if (is_scalar(member.value) && is_named(member.key))
            return true;
    return false;
}

/* Returns the dotted name, escaped for JSON. The caller frees it. */
static char *dotted_name(const char *prefix, struct span key)
{
    struct buf name = { 0 };
    buf_addf(&name, "%s%s", prefix, *prefix && span_len(key) > 0 ? "." : "");
    for (; key.at < key.end && name.len <= MAX_NAME_BYTES; key.at++) {
        if (*key.at == '\\' && span_len(key) > 1)
            buf_addc(&name, *key.at++);
        else if (is_one_of(*key.at, "\"\\"))
            buf_addc(&name, '\\');
        buf_addc(&name, *key.at);
    }
    return buf_steal(&name);
}

static void end_row(struct document *document)
{
    if (document->row.len == 0)
        return;
    buf_addc(&document->row, '}');
    document->sink.take(document->sink.context, span_of_buf(&document->row));
    buf_set_len(&document->row, 0);
}

static void add_scalar(struct document *document, const char *name, struct span value)
{
    if (strlen(name) > MAX_NAME_BYTES || span_len(value) > MAX_SCALAR_BYTES)
        return;
    if (document->row.len > ROW_BYTES)
        end_row(document);
    buf_addf(&document->row, "%s\"%s\": %.*s", document->row.len > 0 ? ", " : "{", name,
             (int)span_len(value), value.at);
}

/* Adds a scalar, or all those within an object. */
static void add_value(struct document *document, const char *name, struct span value)
{
    if (is_scalar(value))
        add_scalar(document, name, value);
    if (!is_object(value) || (*name && is_list(value)))
        return;
    struct json_members members = json_scan_members(value);
    for (struct json_member member; json_scan_next(&members, &member);) {
        AUTO_FREE char *inner = dotted_name(name, member.key);
        add_value(document, inner, member.value);
    }
}

/* A curve under a key such as `history` gets no prefix, unless a top-level scalar has the same
 * name. */
static void add_point(struct document *document, const char *prefix, struct span key,
                      struct span value)
{
    AUTO_FREE char *bare = dotted_name("", key);
    AUTO_FREE char *dotted = dotted_name(prefix, key);
    bool is_plain = name_hints_is_step(key) || (name_hints_is_container(span_of(prefix)) &&
                                                !strlist_has(&document->top_names, bare));
    add_value(document, is_plain ? bare : dotted, value);
}

static void record_list(struct document *document, const char *prefix, struct json_member member,
                        bool is_of_one_step)
{
    struct list list = { .key = member.key, .points = json_scan_members(member.value) };
    struct json_members points = list.points;
    for (struct json_member point; json_scan_next(&points, &point); list.len++) {
        if (list.len > 0)
            continue;
        list.has_objects = is_object(point.value);
        if (list.has_objects ? has_scalar(point.value, name_hints_is_sample_column)
                             : is_of_one_step || is_one_of(*point.value.at, "[\"'"))
            return;
    }
    if (list.len == 0 || document->list_count == MAX_LISTS)
        return;
    list.prefix = xstrdup(prefix);
    document->lists[document->list_count++] = list;
}

static void find_lists(struct document *document, const char *prefix, struct span object)
{
    /* Next to a single epoch number, a list of numbers is probably per class or per layer. */
    bool is_of_one_step = has_scalar(object, name_hints_is_step);
    struct json_members members = json_scan_members(object);
    for (struct json_member member; json_scan_next(&members, &member);) {
        enum name_kind kind = name_hints_classify(member.key);
        AUTO_FREE char *name = dotted_name(prefix, member.key);
        if (is_scalar(member.value)) {
            if (!*prefix && document->top_names.len < MAX_TOP_NAMES)
                strlist_add(&document->top_names, name);
        } else if (kind == NAME_DATA || kind == NAME_SETTINGS) {
            continue;
        } else if (is_list(member.value)) {
            record_list(document, prefix, member, is_of_one_step && kind != NAME_METRICS);
        } else {
            find_lists(document, name, member.value);
        }
    }
}

static void read_objects(struct document *document, struct list *list)
{
    AUTO_FREE char *prefix = dotted_name(list->prefix, list->key);
    for (struct json_member point; json_scan_next(&list->points, &point);) {
        struct json_members members = json_scan_members(point.value);
        for (struct json_member member; members.have_keys && json_scan_next(&members, &member);)
            add_point(document, prefix, member.key, member.value);
        end_row(document);
    }
}

/* Lists of the same length are read in parallel, into shared rows. All of them are consumed. */
static void read_numbers(struct document *document, struct list *first)
{
    do {
        end_row(document);
        for (struct list *list = first; list < document->lists + document->list_count; list++) {
            struct json_member point;
            if (!list->has_objects && list->len == first->len &&
                json_scan_next(&list->points, &point))
                add_point(document, list->prefix, list->key, point.value);
        }
    } while (span_len(first->points.rest) > 1);
    end_row(document);
}

void json_document_read(struct span value, struct line_sink sink)
{
    struct document document = { .sink = sink };
    bool is_one_list = is_list(value);
    if (is_one_list)
        record_list(&document, "", (struct json_member){ span_of(""), value }, true);
    else
        find_lists(&document, "", value);

    for (struct list *list = document.lists; list < document.lists + document.list_count; list++) {
        if (list->has_objects)
            read_objects(&document, list);
        else
            read_numbers(&document, list);
        free(list->prefix);
    }
    if (!is_one_list && is_object(value))
        add_value(&document, "", value);
    end_row(&document);
    strlist_free(&document.top_names);
    buf_free(&document.row);
}
