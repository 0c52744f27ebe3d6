/* The agent's end of TLS, on BearSSL, which is small enough for a static program. */
#pragma once

#include "base/alloc.h"
#include "wire/tls.h"

/* A worker's agent gets the coordinator's public key in this variable. */
#define TLS_PUBLIC_KEY_VARIABLE "DROVER_TLS_PUBLIC_KEY"

/* What a process needs to reach one coordinator. The processes that it forks share its latest
 * session, so only the first connection of them all pays for a full handshake. */
struct tls_client;

/* `public_key` is as tls_key_public() gives it, or else the call fails with ERR_INVALID. */
MUST_CHECK int tls_client_new(const char *public_key, struct tls_client **out, struct error *err);

void tls_client_free(struct tls_client *client);
DEFINE_AUTO(struct tls_client, tls_client_free)

/* Begins a connection, which `client` must outlive. */
NEVER_NULL struct tls *tls_client_open(struct tls_client *client);

/* Makes an end in memory that forked processes share, so that one can go on with a connection where
 * another left off. Closing a connection does not free it. `client` must outlive it. */
MUST_CHECK int tls_client_new_shared_end(struct tls_client *client, struct tls **out,
                                         struct error *err);

/* Begins a new connection on a shared end, which forgets its last one. */
void tls_client_reset_shared_end(struct tls *tls);

void tls_client_free_shared_end(struct tls *tls);
