/* Keeps a user's credential fresh, for any number of threads. */
#pragma once

#include "base/thread.h"
#include "platform/kubernetes/api/credential.h"
#include "platform/kubernetes/api/rest_config.h"

struct login;

/* `access` must outlive the login. */
MUST_CHECK int login_new(const struct access *access, struct login **out, struct error *err);

/* Fills `credential`. If it is filled already, the server has refused it, and it is renewed unless
 * another thread has seen to that. One plugin runs at a time, and the other threads wait for it. */
MUST_CHECK int login_get(struct login *login, struct cancel cancel, struct credential *credential,
                         struct error *err);

/* False if renewing would only give the same credential again. */
bool login_can_renew(const struct login *login);

/* Records why the server may have refused `credential`, and what to do, as an ERR_SYSTEM. */
void login_explain_refusal(const struct login *login, const struct credential *credential,
                           struct error *err);

void login_free(struct login *login);
