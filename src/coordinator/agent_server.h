#pragma once

#include "coordinator/peer.h"

/* For connections from agents: passes what they say to the engine. */
extern const struct peer_handler agent_handler;
