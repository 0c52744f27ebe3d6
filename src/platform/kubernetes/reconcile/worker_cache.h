/* What the backend wants of the cluster, and what it has seen there. The coordinator's loop, the
 * watches and the steward share it, so everything here is called with its lock held. */
#pragma once

#include <pthread.h>

#include "platform/kubernetes/api/kinds.h"
#include "platform/kubernetes/diagnose/diagnosis.h"

/* One of a worker's objects. */
struct sighting {
    json_t *object; /* as it was last seen; NULL if it never was */
    bool gone;
};

/* What only a member has whose pod a service's Deployment made. */
struct replica {
    char *name; /* its pod's; NULL for a member that is no replica */
    int64_t revision;
    bool is_current; /* made from the template that is wanted */
    bool surplus;
    bool marked; /* its pod's annotation says that it is surplus */
};

struct member {
    int64_t worker; /* 0 for a replica that the engine does not know, or has let go */
    struct replica replica;
    bool for_prepare;
    int64_t memory_bytes;
    bool insists_on_spot;
    bool adopted;
    bool unlisted;  /* adopted, and no list of pods has come since */
    bool wants_job; /* it is yet to be created */
    bool dismissed;
    struct sighting job;
    struct sighting pod;

    char *obstacle; /* why its Job could not be created */
    json_t *events;
    int64_t joined_ms;
    int64_t unplaced_ms;     /* since when no node has taken its pod, or NEVER_MS */
    int64_t next_inquiry_ms; /* when to fetch its events, if its pod has not started by then */
};

/* An object that no member owns any more. */
struct stray {
    const struct kube_kind *kind;
    char *name;
};

/* A service as a whole; fleet.h works on it. */
struct fleet {
    const struct spec *spec; /* NULL unless the run is a service */
    char *template_id;       /* changes just when the replicas have to */
    int64_t wanted;          /* these two are -1 until the first lineup, and the first write */
    int64_t written;
    struct sighting deployment; /* neither there nor gone until it has been listed */
    struct sighting service;
    bool pods_listed;

    char *obstacle;   /* why the last write failed */
    int64_t pause_ms; /* between writes, while the watch shows nothing come of them */
    int64_t next_write_ms;
    int64_t next_nudge_ms;
    int64_t blocked_ms; /* since when an update has found no room, or 0 */
};

struct roster {
    pthread_mutex_t lock;
    pthread_cond_t changed; /* for the steward */
    struct member *members; /* oldest first */
    size_t member_count;
    struct fleet fleet;
    struct stray *strays;
    size_t stray_count;
    struct strlist
        images; /* by digest, that pods of this revision have run; the first is kept to */
    struct strlist avoid_nodes;
    int64_t avoid_until_ms;
    char *trouble; /* why the cluster cannot be watched, or NULL */
    bool closing;
};

void roster_init(struct roster *roster);
void roster_free(struct roster *roster);

/* Holds the lock until the closing brace. */
#define WITH_ROSTER(shared) AUTO(roster_unlock) struct roster *locked_ = roster_lock(shared)
struct roster *roster_lock(struct roster *roster);
void roster_unlock(struct roster *roster);
DEFINE_AUTO(struct roster, roster_unlock)

/* A pointer to a member lasts until the lock is released or a member is added or dropped. */
struct member *roster_find(const struct roster *roster, int64_t worker);
struct member *roster_add(struct roster *roster, int64_t worker, int64_t now_ms);

/* Its objects become strays. */
void roster_drop(struct roster *roster, struct member *member);

void roster_add_stray(struct roster *roster, const struct kube_kind *kind, const char *name);

/* Keeps what is ever read of a Job or a pod. */
void roster_sight(struct sighting *sighting, const json_t *object, bool deleted);

/* Adds the image of a pod of this revision to `images`, once it has started. */
void roster_note_image(struct roster *roster, const json_t *pod);

/* What a watch of the workers' Jobs or pods tells. */
void roster_note(struct roster *roster, const struct kube_kind *kind, json_t *object, bool deleted);
void roster_note_all(struct roster *roster, const struct kube_kind *kind, json_t *objects);

enum member_stage {
    MEMBER_COMING,
    MEMBER_RUNNING,
    MEMBER_ENDED,
};

enum member_stage member_stage(const struct member *member);

/* It borrows from the member. */
struct evidence member_evidence(const struct member *member, const struct spec *spec,
                                int64_t now_ms);
