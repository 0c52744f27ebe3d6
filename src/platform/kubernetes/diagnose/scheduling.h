/* Why a pod has no node, from the words of the scheduler and of any autoscaler. */
#pragma once

#include "platform/kubernetes/diagnose/diagnosis.h"

/* `verdict` is the message of the pod's PodScheduled condition. */
enum outlook scheduling_explain(const struct evidence *evidence, const char *verdict,
                                struct buf *out);

/* True if the autoscaler's last word is that it adds no node for the pod. */
bool scheduling_autoscaler_declined(const struct evidence *evidence);

/* The pod would fit if others left, and nothing is making room for it. */
bool scheduling_is_crowded_out(const struct evidence *evidence);
