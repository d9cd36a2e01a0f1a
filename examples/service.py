"""A key-value service and two mocks of it. None of them knows of exactvat."""

import random
import time
import uuid


class Real:
    """One write in ten fails, and at most three calls are served in any five seconds."""

    actions = ("put", "get", "delete")

    def __init__(self):
        self.store, self.log, self.served = {}, [], []

    def step(self, action):
        self.log.append(action)
        self.served = [then for then in self.served if time.time() - then < 5]
        if len(self.served) >= 3:
            return 429
        self.served.append(time.time())
        if action == "put":
            if random.random() < 0.1:
                return 503
            self.store["key"] = str(uuid.uuid4())
        if action == "delete":
            self.store.pop("key", None)
            return 204
        return self.store.get("key", 404)


class Mock:
    """It takes a call to last one second. But a failed write loses the old value."""

    actions = ("put", "get", "delete")

    def __init__(self):
        self.value, self.recent = None, [False] * 4

    def step(self, action):
        allowed = sum(self.recent) < 3
        self.recent = [*self.recent[1:], allowed]
        if not allowed:
            return 429
        if action == "put":
            return self.write(fails=random.randrange(10) == 0)
        if action == "delete":
            self.value = None
            return 204
        return self.value or 404

    def write(self, fails):
        self.value = None if fails else str(uuid.uuid4())
        return self.value or 503


class RepairedMock(Mock):
    def write(self, fails):
        return 503 if fails else super().write(fails)
