/* How this machine remembers where a run on a cluster went: one small file in the run's folder. */
#pragma once

#include "platform/kubernetes/api/client.h"

/* A zeroed one is empty. */
struct pointer {
    struct kube_place place;
    const char *id;
    json_t *document; /* holds those texts */
};

bool pointer_exists(const char *dir);

MUST_CHECK int pointer_write(const char *dir, const struct kube_place *place, const char *id,
                             struct error *err);
MUST_CHECK int pointer_read(const char *dir, struct pointer *pointer, struct error *err);

/* Opens the run's context from today's kubeconfig if that has it, and else from the files that were
 * in use then. Either way it must lead to the same server. */
MUST_CHECK int pointer_follow(const struct pointer *pointer, struct kube **out, struct error *err);

void pointer_free(struct pointer *pointer);
DEFINE_AUTO_STRUCT(struct pointer, pointer_free)
