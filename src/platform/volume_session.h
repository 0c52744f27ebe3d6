/* One chore on a volume, done by its porter: a thread here, or a short-lived pod in a cluster. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "spec/spec.h"
#include "wire/connection.h"

struct volume_session {
    const struct spec_volume *volume;
    struct kube *kube;          /* NULL for the volume's `local` folder */
    const struct spec *profile; /* for the pod's image */
    int interrupt_fd;           /* -1, or a descriptor that ends the visit when it is readable */
    int64_t deadline_ms;        /* on the steady clock */

    struct volume_op volume_op;

    /* Carries on from there as porter.h says, in a thread of its own. */
    int (*work)(void *context, struct connection *connection, struct error *err);
    void (*tick)(void *context); /* is called now and then meanwhile, unless it is NULL */
    void *context;
};

/* Tells why it waits. Whatever the result, the porter is then gone or on its way out. */
MUST_CHECK int volume_session_run(const struct volume_session *visit, struct error *err);
