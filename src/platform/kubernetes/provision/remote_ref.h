/* How this machine remembers where a run on a cluster went: one small file in the run's folder. */
#pragma once

#include "platform/kubernetes/api/client.h"

/* A zeroed one is empty. */
struct remote_ref {
    struct kube_target place;
    const char *id;
    json_t *document; /* holds those texts */
};

bool remote_ref_exists(const char *dir);

MUST_CHECK int remote_ref_write(const char *dir, const struct kube_target *place, const char *id,
                                struct error *err);
MUST_CHECK int remote_ref_read(const char *dir, struct remote_ref *pointer, struct error *err);

/* Opens the run's context from today's kubeconfig if that has it, and else from the files that were
 * in use then. Either way it must lead to the same server. */
MUST_CHECK int remote_ref_follow(const struct remote_ref *pointer, struct kube **out,
                                 struct error *err);

void remote_ref_free(struct remote_ref *pointer);
DEFINE_AUTO_STRUCT(struct remote_ref, remote_ref_free)
