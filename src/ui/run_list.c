#include "ui/run_list.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/view/task_text.h"

#define FRESH_MS SECOND_MS

/* What took a while to learn is learnt again only after so many times as long. */
#define PAUSE_PER_EFFORT 20
#define LONGEST_PAUSE_MS (30 * SECOND_MS)

/* A run in trouble is asked ever more rarely, until an idle coordinator has time to fall asleep. */
#define TROUBLE_PER_PAUSE 4
#define LONGEST_TROUBLED_PAUSE_MS (10 * MINUTE_MS)

/* So many runs are asked at once. One that is overdue gives up its place. */
#define MOST_BRIEFINGS 8
#define OVERDUE_MS SECOND_MS

struct entry {
    struct run_list *directory;
    char *name;
    struct run_connection *line;
    json_t *brief;    /* or NULL */
    bool is_wanted;   /* a page has asked since the brief went stale */
    int64_t asked_ms; /* 0 unless a brief is on its way */
    int64_t stale_ms;
    int64_t troubled_ms; /* since when every brief has failed, or 0 */
    bool is_gone;
};

/* A look for runs. It belongs to a thread while it is under way. */
struct scan {
    const char *on;
    struct strlist names;
    struct run_handle **sites; /* one for each name, if they were asked of a profile */
    size_t site_count;
    int result;
    struct error failure;
};

struct run_list {
    struct thread_pool *offload;
    struct entry **entries;
    size_t len;
    struct scan scan;
    int64_t scanned_ms; /* when the scan began; 0 unless it is under way */
    int64_t stale_ms;
    char *error; /* of the last scan, or NULL */
};

static int64_t stale_after(int64_t began_ms, int64_t effort_factor)
{
    int64_t now_ms = clock_steady_ms();
    return now_ms + MIN(MAX(effort_factor * (now_ms - began_ms), FRESH_MS), LONGEST_PAUSE_MS);
}

static struct entry *find_entry(const struct run_list *directory, const char *name)
{
    for (size_t i = 0; i < directory->len; i++)
        if (text_equal(directory->entries[i]->name, name))
            return directory->entries[i];
    return NULL;
}

static void send_for_briefs(struct run_list *directory);

static void on_brief(void *context, const json_t *answer)
{
    struct entry *entry = context;
    json_decref(entry->brief);
    entry->brief = json_deep_copy(answer);
    entry->stale_ms = stale_after(entry->asked_ms, status_is_active(answer) ? 0 : PAUSE_PER_EFFORT);
    if (!json_get_text(answer, "error"))
        entry->troubled_ms = 0;
    else if (!entry->troubled_ms)
        entry->troubled_ms = entry->asked_ms;
    else
        entry->stale_ms += MIN((entry->asked_ms - entry->troubled_ms) / TROUBLE_PER_PAUSE,
                               LONGEST_TROUBLED_PAUSE_MS);
    entry->asked_ms = 0;
    send_for_briefs(entry->directory);
}

static void send_for_briefs(struct run_list *directory)
{
    int64_t now_ms = clock_steady_ms();
    size_t under_way = 0;
    for (size_t i = 0; i < directory->len; i++)
        under_way += now_ms - directory->entries[i]->asked_ms < OVERDUE_MS;
    for (size_t i = 0; i < directory->len && under_way < MOST_BRIEFINGS; i++) {
        struct entry *entry = directory->entries[i];
        if (!entry->is_wanted ||
            !run_connection_ask(entry->line, ui_query_find("brief"), NULL, on_brief, entry))
            continue;
        entry->is_wanted = false;
        entry->asked_ms = now_ms;
        under_way++;
    }
}

static void keep_site(void *context, struct run_handle *handle)
{
    struct scan *scan = context;
    strlist_add(&scan->names, handle->name);
    PUSH(scan->sites, scan->site_count, handle);
}

/* Each of this machine's runs is left for its own line to open, and to tell what is wrong. */
static void scan_for_runs(void *context)
{
    struct scan *scan = &((struct run_list *)context)->scan;
    scan->result = scan->on ? run_handle_each(scan->on, keep_site, scan, &scan->failure)
                            : run_handle_list_names(false, &scan->names, &scan->failure);
}

static void on_scanned(void *context)
{
    struct run_list *directory = context;
    struct scan *scan = &directory->scan;
    for (size_t i = 0; scan->result == 0 && i < directory->len; i++)
        directory->entries[i]->is_gone = true;
    for (size_t i = 0; i < scan->names.len; i++) {
        const char *name = scan->names.items[i];
        AUTO(run_handle_free) struct run_handle *handle = scan->sites ? scan->sites[i] : NULL;
        struct entry *entry = find_entry(directory, name);
        if (!entry) {
            entry = xmalloc(sizeof(*entry));
            *entry = (struct entry){ directory, xstrdup(name),
                                     .line = run_connection_new(directory->offload, name, scan->on,
                                                                STEAL(handle)) };
            PUSH(directory->entries, directory->len, entry);
        }
        entry->is_gone = false;
    }
    xstrset(&directory->error, scan->result < 0 ? scan->failure.message : NULL);
    strlist_free(&scan->names);
    free(STEAL(scan->sites));
    scan->site_count = 0;
    directory->stale_ms = stale_after(directory->scanned_ms, PAUSE_PER_EFFORT);
    directory->scanned_ms = 0;
}

static void rescan_if_stale(struct run_list *directory)
{
    int64_t now_ms = clock_steady_ms();
    if (directory->scanned_ms || now_ms < directory->stale_ms)
        return;
    directory->scanned_ms = now_ms;
    thread_pool_run(directory->offload, scan_for_runs, on_scanned, directory);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct run_list *directory = context;
    for (size_t i = directory->len; i-- > 0;) {
        struct entry *entry = directory->entries[i];
        run_connection_tend(entry->line, clock_steady_ms());
        if (!entry->is_gone || !run_connection_is_idle(entry->line))
            continue;
        directory->entries[i] = directory->entries[--directory->len];
        run_connection_free(entry->line);
        json_decref(entry->brief);
        free(entry->name);
        free(entry);
    }
}

int run_list_open(struct event_base *events, const char *on, struct run_list **out,
                  struct error *err)
{
    AUTO_FREE struct run_list *directory = xmalloc(sizeof(*directory));
    *directory = (struct run_list){ .scan.on = on, .scanned_ms = clock_steady_ms() };
    scan_for_runs(directory);
    if (directory->scan.result < 0) {
        *err = directory->scan.failure;
        return -1;
    }
    if (thread_pool_new(events, &directory->offload, err) < 0)
        return -1;
    on_scanned(directory);
    event_add(event_new(events, -1, EV_PERSIST, on_tick, directory), &(struct timeval){ 1, 0 });
    *out = STEAL(directory);
    return 0;
}

json_t *run_list_list(struct run_list *directory)
{
    int64_t now_ms = clock_steady_ms();
    json_t *runs = json_array();
    for (size_t i = 0; i < directory->len; i++) {
        struct entry *entry = directory->entries[i];
        if (entry->is_gone)
            continue;
        json_t *run = json_pack("{so}", "name", json_text(entry->name));
        json_object_update(run, entry->brief);
        json_array_append_new(runs, run);
        entry->is_wanted = !entry->asked_ms && now_ms >= entry->stale_ms;
    }
    send_for_briefs(directory);
    rescan_if_stale(directory);
    return json_pack("{so so}", "runs", runs, "error", json_text(directory->error));
}

struct run_connection *run_list_find(struct run_list *directory, const char *name)
{
    const struct entry *entry = find_entry(directory, name);
    if (!entry)
        rescan_if_stale(directory);
    return entry ? entry->line : NULL;
}
