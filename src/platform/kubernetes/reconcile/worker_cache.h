/* What the backend wants of the cluster, and what it has seen there. The coordinator's loop, the
 * watches and the steward share it, so everything here is called with its lock held. */
#pragma once

#include <pthread.h>

#include "platform/kubernetes/api/kinds.h"
#include "platform/kubernetes/diagnose/diagnosis.h"

/* One of a worker's objects. */
struct cached_object {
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
    bool requires_spot;
    bool adopted;
    bool unlisted;  /* adopted, and no list of pods has come since */
    bool wants_job; /* it is yet to be created */
    bool dismissed;
    struct cached_object job;
    struct cached_object pod;

    char *obstacle; /* why its Job could not be created */
    json_t *events;
    int64_t joined_ms;
    int64_t unplaced_ms;     /* since when no node has taken its pod, or NEVER_MS */
    int64_t next_inquiry_ms; /* when to fetch its events, if its pod has not started by then */
};

/* An object that no member owns any more. */
struct orphan {
    const struct kube_kind *kind;
    char *name;
};

/* A service as a whole; replicas.h works on it. */
struct fleet {
    const struct spec *spec; /* NULL unless the run is a service */
    char *template_id;       /* changes just when the replicas have to */
    int64_t wanted;          /* these two are -1 until the first lineup, and the first write */
    int64_t written;
    struct cached_object deployment; /* neither there nor gone until it has been listed */
    struct cached_object service;
    bool pods_listed;

    char *obstacle;   /* why the last write failed */
    int64_t pause_ms; /* between writes, while the watch shows nothing come of them */
    int64_t next_write_ms;
    int64_t next_nudge_ms;
    int64_t blocked_ms; /* since when an update has found no room, or 0 */
};

struct worker_cache {
    pthread_mutex_t lock;
    pthread_cond_t changed; /* for the steward */
    struct member *members; /* oldest first */
    size_t member_count;
    struct fleet fleet;
    struct orphan *orphans;
    size_t orphan_count;
    struct strlist
        images; /* by digest, that pods of this revision have run; the first is kept to */
    struct strlist avoid_nodes;
    int64_t avoid_until_ms;
    char *trouble; /* why the cluster cannot be watched, or NULL */
    bool closing;
};

void worker_cache_init(struct worker_cache *cache);
void worker_cache_free(struct worker_cache *cache);

/* Holds the lock until the closing brace. */
#define WITH_CACHE(shared)                                                                         \
    AUTO(worker_cache_unlock) struct worker_cache *locked_ = worker_cache_lock(shared)
struct worker_cache *worker_cache_lock(struct worker_cache *cache);
void worker_cache_unlock(struct worker_cache *cache);
DEFINE_AUTO(struct worker_cache, worker_cache_unlock)

/* A pointer to a member lasts until the lock is released or a member is added or dropped. */
struct member *worker_cache_find(const struct worker_cache *cache, int64_t worker);
struct member *worker_cache_add(struct worker_cache *cache, int64_t worker, int64_t now_ms);

/* Its objects become strays. */
void worker_cache_drop(struct worker_cache *cache, struct member *member);

void worker_cache_add_orphan(struct worker_cache *cache, const struct kube_kind *kind,
                             const char *name);

/* Keeps what is ever read of a Job or a pod. */
void worker_cache_sight(struct cached_object *cached_object, const json_t *object, bool deleted);

/* Adds the image of a pod of this revision to `images`, once it has started. */
void worker_cache_note_image(struct worker_cache *cache, const json_t *pod);

/* What a watch of the workers' Jobs or pods tells. */
void worker_cache_note(struct worker_cache *cache, const struct kube_kind *kind, json_t *object,
                       bool deleted);
void worker_cache_note_all(struct worker_cache *cache, const struct kube_kind *kind,
                           json_t *objects);

enum member_stage {
    MEMBER_COMING,
    MEMBER_RUNNING,
    MEMBER_ENDED,
};

enum member_stage member_stage(const struct member *member);

/* It borrows from the member. */
struct evidence member_evidence(const struct member *member, const struct spec *spec,
                                int64_t now_ms);
