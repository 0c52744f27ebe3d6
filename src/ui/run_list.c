#include "ui/run_list.h"

#include "base/clock.h"
#include "base/text.h"
#include "coordinator/api_types/run_status.h"

#define MIN_PAUSE_MS SECOND_MS

/* A slow query is repeated only after this many times its own duration. */
#define PAUSE_FACTOR 20
#define MAX_PAUSE_MS (30 * SECOND_MS)

/* A run whose queries fail is asked ever more rarely, so that an idle coordinator gets time to
 * exit. The pause grows by the time that it has been failing, divided by this. */
#define FAILING_PAUSE_DIVISOR 4
#define MAX_FAILING_PAUSE_MS (10 * MINUTE_MS)

/* At most this many runs are asked at once. A query that is overdue no longer counts. */
#define MAX_CONCURRENT_QUERIES 8
#define OVERDUE_MS SECOND_MS

struct entry {
    struct run_list *list;
    char *name;
    struct run_connection *connection;
    json_t *brief;    /* the last answer to "brief", or NULL */
    bool is_wanted;   /* a page has asked since the brief went stale */
    int64_t asked_ms; /* 0 unless a brief is on its way */
    int64_t stale_ms;
    int64_t failing_since_ms; /* since when every brief has failed, or 0 */
    bool is_gone;
};

/* A search for runs. It belongs to a worker thread while it is under way. */
struct scan {
    const char *on;
    struct strlist names;
    struct run_handle **handles; /* one for each name, if a profile was searched */
    size_t handle_count;
    int result;
    struct error failure;
};

struct run_list {
    struct thread_pool *pool;
    struct entry **entries;
    size_t len;
    struct scan scan;
    int64_t scanned_ms; /* when the scan began; 0 unless it is under way */
    int64_t stale_ms;
    char *error; /* of the last scan, or NULL */
};

static int64_t stale_after(int64_t began_ms, int64_t pause_factor)
{
    int64_t now_ms = clock_steady_ms();
    return now_ms + MIN(MAX(pause_factor * (now_ms - began_ms), MIN_PAUSE_MS), MAX_PAUSE_MS);
}

static struct entry *find_entry(const struct run_list *list, const char *name)
{
    for (size_t i = 0; i < list->len; i++)
        if (text_equal(list->entries[i]->name, name))
            return list->entries[i];
    return NULL;
}

static void request_briefs(struct run_list *list);

static void on_brief(void *context, const json_t *answer)
{
    struct entry *entry = context;
    json_decref(entry->brief);
    entry->brief = json_deep_copy(answer);
    AUTO(run_status_free) struct run_status status = { 0 };
    run_status_decode(answer, &status);
    entry->stale_ms =
        stale_after(entry->asked_ms, run_status_is_active(&status) ? 0 : PAUSE_FACTOR);
    if (!json_get_text(answer, "error"))
        entry->failing_since_ms = 0;
    else if (!entry->failing_since_ms)
        entry->failing_since_ms = entry->asked_ms;
    else
        entry->stale_ms += MIN((entry->asked_ms - entry->failing_since_ms) / FAILING_PAUSE_DIVISOR,
                               MAX_FAILING_PAUSE_MS);
    entry->asked_ms = 0;
    request_briefs(entry->list);
}

static void request_briefs(struct run_list *list)
{
    int64_t now_ms = clock_steady_ms();
    size_t under_way = 0;
    for (size_t i = 0; i < list->len; i++)
        under_way += now_ms - list->entries[i]->asked_ms < OVERDUE_MS;
    for (size_t i = 0; i < list->len && under_way < MAX_CONCURRENT_QUERIES; i++) {
        struct entry *entry = list->entries[i];
        if (!entry->is_wanted ||
            !run_connection_ask(entry->connection, ui_query_find("brief"), NULL, on_brief, entry))
            continue;
        entry->is_wanted = false;
        entry->asked_ms = now_ms;
        under_way++;
    }
}

static void keep_handle(void *context, struct run_handle *handle)
{
    struct scan *scan = context;
    strlist_add(&scan->names, handle->name);
    PUSH(scan->handles, scan->handle_count, handle);
}

/* This machine's runs are only named here. Each one's connection opens it, and reports any error.
 */
static void scan_for_runs(void *context)
{
    struct scan *scan = &((struct run_list *)context)->scan;
    scan->result = scan->on ? run_handle_each(scan->on, keep_handle, scan, &scan->failure)
                            : run_handle_list_names(false, &scan->names, &scan->failure);
}

static void on_scanned(void *context)
{
    struct run_list *list = context;
    struct scan *scan = &list->scan;
    for (size_t i = 0; scan->result == 0 && i < list->len; i++)
        list->entries[i]->is_gone = true;
    for (size_t i = 0; i < scan->names.len; i++) {
        const char *name = scan->names.items[i];
        AUTO(run_handle_free) struct run_handle *handle = scan->handles ? scan->handles[i] : NULL;
        struct entry *entry = find_entry(list, name);
        if (!entry) {
            entry = xmalloc(sizeof(*entry));
            *entry = (struct entry){ list, xstrdup(name),
                                     .connection = run_connection_new(list->pool, name, scan->on,
                                                                      STEAL(handle)) };
            PUSH(list->entries, list->len, entry);
        }
        entry->is_gone = false;
    }
    xstrset(&list->error, scan->result < 0 ? scan->failure.message : NULL);
    strlist_free(&scan->names);
    free(STEAL(scan->handles));
    scan->handle_count = 0;
    list->stale_ms = stale_after(list->scanned_ms, PAUSE_FACTOR);
    list->scanned_ms = 0;
}

static void rescan_if_stale(struct run_list *list)
{
    int64_t now_ms = clock_steady_ms();
    if (list->scanned_ms || now_ms < list->stale_ms)
        return;
    list->scanned_ms = now_ms;
    thread_pool_run(list->pool, scan_for_runs, on_scanned, list);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct run_list *list = context;
    for (size_t i = list->len; i-- > 0;) {
        struct entry *entry = list->entries[i];
        run_connection_close_if_idle(entry->connection, clock_steady_ms());
        if (!entry->is_gone || !run_connection_is_idle(entry->connection))
            continue;
        list->entries[i] = list->entries[--list->len];
        run_connection_free(entry->connection);
        json_decref(entry->brief);
        free(entry->name);
        free(entry);
    }
}

int run_list_open(struct event_base *events, const char *on, struct run_list **out,
                  struct error *err)
{
    AUTO_FREE struct run_list *list = xmalloc(sizeof(*list));
    *list = (struct run_list){ .scan.on = on, .scanned_ms = clock_steady_ms() };
    scan_for_runs(list);
    if (list->scan.result < 0) {
        *err = list->scan.failure;
        return -1;
    }
    if (thread_pool_new(events, &list->pool, err) < 0)
        return -1;
    on_scanned(list);
    event_add(event_new(events, -1, EV_PERSIST, on_tick, list), &(struct timeval){ 1, 0 });
    *out = STEAL(list);
    return 0;
}

json_t *run_list_to_json(struct run_list *list)
{
    int64_t now_ms = clock_steady_ms();
    json_t *runs = json_array();
    for (size_t i = 0; i < list->len; i++) {
        struct entry *entry = list->entries[i];
        if (entry->is_gone)
            continue;
        json_t *run = json_pack("{so}", "name", json_text(entry->name));
        json_object_update(run, entry->brief);
        json_array_append_new(runs, run);
        entry->is_wanted = !entry->asked_ms && now_ms >= entry->stale_ms;
    }
    request_briefs(list);
    rescan_if_stale(list);
    return json_pack("{so so}", "runs", runs, "error", json_text(list->error));
}

struct run_connection *run_list_find(struct run_list *list, const char *name)
{
    const struct entry *entry = find_entry(list, name);
    if (!entry)
        rescan_if_stale(list);
    return entry ? entry->connection : NULL;
}
