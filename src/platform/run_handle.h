/* Where a run lives, as the CLI sees it: in a folder on this machine, or in a namespace of a
 * cluster. Commands never ask which. */
#pragma once

#include <sys/types.h>

#include "base/json.h"
#include "platform/run_names.h"
#include "platform/service_tunnel.h"
#include "spec/spec.h"
#include "wire/connection.h"

/* How long to wait for a coordinator that is not there yet. */
enum patience {
    PATIENCE_SOME, /* for a command that should answer */
    PATIENCE_NONE,
    PATIENCE_ENDLESS, /* for one that follows the run; it also waits out a lost network */
};

struct run_handle;

struct run_handle_ops {
    /* Makes what a new run needs before its coordinator can be called. */
    int (*establish)(struct run_handle *handle, const struct spec *spec, struct error *err);

    /* Brings that up to date for a run that is about to go on, or a service that is to change. */
    int (*refresh)(struct run_handle *handle, const struct spec *spec, struct error *err);

    /* Appends the variables that go with a call that sets the run going. */
    void (*add_environment)(const struct run_handle *handle, struct strlist *environment);

    /* Connects to the coordinator, starting one if there is none. */
    int (*connect)(struct run_handle *handle, struct connection *connection, struct error *err);

    /* These three are for a coordinator that does not answer. The first gives its process, or 0
     * unless that is on this machine. The last appends how a user has it replaced. */
    pid_t (*find_coordinator)(struct run_handle *handle);
    int (*kill_coordinator)(struct run_handle *handle, struct error *err);
    void (*add_replacement_advice)(const struct run_handle *handle, pid_t pid, struct buf *out);

    /* Gives the status that a run at rest has left behind, or NULL. It has "damage" too, or only
     * that, if the run's state is known to be unreadable. */
    int (*read_summary)(struct run_handle *handle, json_t **out, struct error *err);

    /* Opens a way to a service's replicas. NULL where a service listens on this machine itself. */
    int (*open_tunnel)(struct run_handle *handle, struct service_tunnel **out, struct error *err);

    int (*remove)(struct run_handle *handle, struct error *err);
    void (*free)(struct run_handle *handle);
};

struct run_handle {
    const struct run_handle_ops *ops;
    char *name;        /* the fixed one; see run_names.h */
    char *stored_name; /* as its coordinator has it */
    char *dir;         /* under DROVER_HOME; NULL if this machine keeps nothing of the run */
    char *log;         /* where the coordinator's own errors go, for messages */
    char *gate;        /* the same for runs that are reached by one login; NULL for a local one */
    int64_t retry_ms;  /* how long a coordinator that does not answer may yet be replaced */
    bool is_near; /* the coordinator holds files on this machine, so it must end before they go */

    /* The names of a service's `secrets` to which refresh() has given new values. */
    struct strlist changed_secrets;

    bool was_frozen; /* its coordinator, since the caller last cleared this */

    /* The caller sets these. */
    bool kills_frozen; /* a frozen coordinator is killed, for a new one to take over */
    enum patience patience;
    bool lets_rest;   /* connecting starts no coordinator where there is none, and fails instead */
    int interrupt_fd; /* -1, or a descriptor that cuts a wait short when it is readable; owned */
    void (*say)(void *context, const char *line); /* tells why it waits */
    void *context;
};

typedef void run_handle_visit_fn(void *context, struct run_handle *handle);

/* How a platform makes handles. */
struct run_locator {
    /* See run_handle_claim(). */
    int (*claim)(const struct spec *spec, const struct new_run *run, struct run_handle **out,
                 struct error *err);

    /* Opens the run that has the folder `dir` under DROVER_HOME, without using the network. */
    int (*open)(const char *stored_name, const char *dir, struct run_handle **out,
                struct error *err);

    /* The other operations are for a platform that keeps the state of its runs away from this
     * machine. They are all NULL otherwise. */

    /* True if the folder under DROVER_HOME refers to one of this platform's runs. */
    bool (*owns)(const char *dir);

    /* See run_handle_resolve() and run_handle_each(). They search where the profile says. */
    int (*find)(const struct spec *profile, const struct run_query *query, struct run_handle **out,
                struct error *err);
    int (*each)(const struct spec *profile, run_handle_visit_fn *visit, void *context,
                struct error *err);
};

/* Claims a name for a new run. It checks that the run can go, as far as that can be told from here,
 * and prints any warnings. */
MUST_CHECK int run_handle_claim(const struct spec *spec, const struct new_run *run,
                                struct run_handle **out, struct error *err);

/* Finds the run that a user means. */
MUST_CHECK int run_handle_resolve(const struct run_query *query, struct run_handle **out,
                                  struct error *err);

/* Finds a run by its fixed or its stored name, on the profile `on`, or for NULL wherever this
 * machine remembers it to be. */
MUST_CHECK int run_handle_find(const char *name, const char *on, struct run_handle **out,
                               struct error *err);

/* Appends the fixed names of the runs that this machine knows, and with `titles` their titles. */
MUST_CHECK int run_handle_list_names(bool titles, struct strlist *names, struct error *err);

/* Calls `visit` with each run that run_handle_find() would find, which it takes. Runs that cannot
 * be opened draw a warning. */
MUST_CHECK int run_handle_each(const char *on, run_handle_visit_fn *visit, void *context,
                               struct error *err);

/* These put the fixed name where a coordinator has written the stored one: in a status, which may
 * be NULL, and in the commands that an error suggests. */
void run_handle_rename_in_status(const struct run_handle *handle, json_t *status);
void run_handle_rename_in_error(const struct run_handle *handle, struct error *err);

/* Waits a while. ERR_INTERRUPTED after Ctrl-C. */
MUST_CHECK int run_handle_pause(const struct run_handle *handle, int64_t duration_ms,
                                struct error *err);

/* For the two kinds of site: the common part, with a copy of each text. `dir` may be NULL. */
struct run_handle run_handle_new(const struct run_handle_ops *ops, const char *name,
                                 const char *dir);

void run_handle_free(struct run_handle *handle);
DEFINE_AUTO(struct run_handle, run_handle_free)
