/* The CLI's handle on one run, on any platform. Through it, commands create the run, connect to its
 * coordinator, and remove it. */
#pragma once

#include <sys/types.h>

#include "base/json.h"
#include "platform/run_name_lookup.h"
#include "platform/service_tunnel.h"
#include "spec/spec.h"
#include "term/wait_notice.h"
#include "wire/connection.h"

/* How long to wait for a coordinator that is not there yet. */
enum connect_wait {
    CONNECT_WAIT_LIMITED, /* a few minutes, for a command that should answer */
    CONNECT_WAIT_NONE,
    CONNECT_WAIT_FOREVER, /* for a command that follows the run, even through a network outage */
};

struct run_handle;

/* What a platform shows of a run without its coordinator. A zeroed struct is empty. */
struct run_observation {
    bool has_coordinator;
    bool is_starting; /* a coordinator is on its way, and there are no workers */
    int64_t gpus;     /* that its workers hold */
    char *created;    /* in RFC 3339, or NULL */
};

void run_observation_free(struct run_observation *observation);
DEFINE_AUTO_STRUCT(struct run_observation, run_observation_free)

struct run_handle_ops {
    /* Creates what a new run needs before its coordinator can be called. */
    int (*provision)(struct run_handle *handle, const struct spec *spec, struct error *err);

    /* Updates those resources before a run is resumed or a service is changed. */
    int (*refresh)(struct run_handle *handle, const struct spec *spec, struct error *err);

    /* Appends the variables to send with a call that starts or resumes the run. */
    void (*add_environment)(const struct run_handle *handle, struct strlist *environment);

    /* Connects to the coordinator, starting one if there is none. */
    int (*connect)(struct run_handle *handle, struct connection *connection, struct error *err);

    /* Returns the coordinator's pid, or 0 if it has none on this machine. */
    pid_t (*find_coordinator)(struct run_handle *handle);

    /* Kills a coordinator that does not answer, so that a new one can take over. */
    int (*kill_coordinator)(struct run_handle *handle, struct error *err);

    /* Appends advice on how the user can replace a coordinator that does not answer. */
    void (*add_replacement_advice)(const struct run_handle *handle, pid_t pid, struct buf *out);

    /* Gives the status that was stored when the run became inactive, or NULL. If the run's state is
     * known to be unreadable, the object has the member "damage", and perhaps no other. */
    int (*read_stored_status)(struct run_handle *handle, json_t **out, struct error *err);

    /* Opens a tunnel to a service's replicas. The handle must outlive it. NULL if services listen
     * on this machine. */
    int (*open_tunnel)(struct run_handle *handle, struct service_tunnel **out, struct error *err);

    /* Fills an empty observation. NULL if a coordinator can always be started to ask instead. */
    int (*observe)(struct run_handle *handle, struct run_observation *out, struct error *err);

    /* See run_handle_check_owner(). NULL if the platform's runs have no owners. */
    int (*check_owner)(struct run_handle *handle, struct error *err);

    int (*remove)(struct run_handle *handle, struct error *err);
    void (*free)(struct run_handle *handle);
};

struct run_handle {
    const struct run_handle_ops *ops;
    char *name;             /* the fixed name; see run_name_lookup.h */
    char *stored_name;      /* the name that its coordinator has */
    char *dir;              /* under DROVER_HOME; NULL if this machine keeps nothing of the run */
    char *log;              /* where the coordinator's own errors go, for messages */
    char *login_key;        /* equal for runs that are reached with the same login; or NULL */
    int64_t retry_ms;       /* how long to wait for a lost coordinator to be replaced */
    bool holds_local_files; /* the coordinator must exit before the run can be removed */

    char *owner;        /* the user whose run it is, or NULL */
    char *user;         /* who this user is there, once the owner has been checked; or NULL */
    bool is_foreign;    /* the owner was not this user when that was last checked */
    bool has_lost_name; /* provision() failed since another user took the name at the same time */

    /* The names of a service's `secrets` to which refresh() has given new values. */
    struct strlist changed_secrets;

    char *printed_additions; /* the status's `additions`, if this command has printed them */

    bool was_frozen; /* the coordinator was found frozen; the caller clears this */

    /* The caller sets these. */
    bool kills_frozen; /* a frozen coordinator is killed, for a new one to take over */
    enum connect_wait connect_wait;
    bool never_starts_coordinator; /* connect() fails instead of starting a coordinator */
    int interrupt_fd; /* -1, or a descriptor that cuts a wait short when it is readable; owned */
    struct reporter reporter; /* says why a call is waiting */
};

typedef void run_handle_visit_fn(void *context, struct run_handle *handle);

/* How a platform makes handles. */
struct run_locator {
    /* See run_handle_reserve(). */
    int (*reserve)(const struct spec *spec, const struct new_run *run, struct run_handle **out,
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

/* Reserves a name for a new run. It checks that the run can start, as far as the CLI can tell, and
 * prints any warnings. */
MUST_CHECK int run_handle_reserve(const struct spec *spec, const struct new_run *run,
                                  struct run_handle **out, struct error *err);

/* Finds the run that a user means. ERR_NOT_FOUND, with a suggestion, if there is none. */
MUST_CHECK int run_handle_resolve(const struct run_query *query, struct run_handle **out,
                                  struct error *err);

/* Finds a run by its fixed or its stored name, on the profile `on`, or for NULL wherever this
 * machine remembers it to be. */
MUST_CHECK int run_handle_find(const char *name, const char *on, struct run_handle **out,
                               struct error *err);

/* Asks the platform who the user is, and sets `is_foreign`. A run that is gone is not foreign. */
MUST_CHECK int run_handle_check_owner(struct run_handle *handle, struct error *err);

/* Appends the fixed names of the runs that this machine knows, and with `titles` their titles. */
MUST_CHECK int run_handle_list_names(bool titles, struct strlist *names, struct error *err);

/* Calls `visit` with each run that run_handle_find() would find. `visit` owns the handle. A warning
 * is printed for a run that cannot be opened. */
MUST_CHECK int run_handle_each(const char *on, run_handle_visit_fn *visit, void *context,
                               struct error *err);

/* Both replace the stored name, which the coordinator uses, with the fixed name: in a status, which
 * may be NULL, and in the commands that an error suggests. */
void run_handle_rename_in_status(const struct run_handle *handle, json_t *status);
void run_handle_rename_in_error(const struct run_handle *handle, struct error *err);

/* Sleeps. ERR_INTERRUPTED as soon as `interrupt_fd` is readable. */
MUST_CHECK int run_handle_pause(const struct run_handle *handle, int64_t duration_ms,
                                struct error *err);

/* For platforms: returns the common part of a handle, with copies of the strings. `dir` may be
 * NULL. */
struct run_handle run_handle_new(const struct run_handle_ops *ops, const char *name,
                                 const char *dir);

/* For platforms: gives the handle the fixed name and the owner that a list of runs has for it. */
void run_handle_set_listing(struct run_handle *handle, const struct named_run *run);

void run_handle_free(struct run_handle *handle);
DEFINE_AUTO(struct run_handle, run_handle_free)
