/* Tells whether a worker's pod has room, or can expect it. It does no I/O. */
#pragma once

#include "model/room.h"
#include "platform/kubernetes/diagnose/pod_diagnosis.h"

/* For a pod that is not running yet, or does not exist. Only events show an autoscaler or a quota,
 * so without `events` a pod that has no node is ROOM_UNKNOWN. */
enum room capacity_outlook_assess(const struct pod_evidence *evidence);
