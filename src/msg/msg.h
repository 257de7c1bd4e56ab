/* Messages between processes: MPI's matching and ordering, within a fixed memory budget. The layers
 * above include this header alone. docs/architecture.md has a map of the parts. */
#ifndef MSG_MSG_H
#define MSG_MSG_H

#include "msg/attend.h"
#include "msg/checking.h"
#include "msg/engine/context.h"
#include "msg/engine/request.h"
#include "msg/finalize.h"
#include "msg/flush.h"
#include "msg/joined.h"
#include "msg/lifecycle.h"
#include "msg/monitor.h"
#include "msg/outside.h"
#include "msg/probe.h"
#include "msg/process.h"
#include "msg/progress.h"
#include "msg/publish.h"
#include "msg/receive.h"
#include "msg/remote_memory.h"
#include "msg/send.h"
#include "msg/wait.h"

#endif
