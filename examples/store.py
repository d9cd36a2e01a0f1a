import random
import uuid


class Real:
    actions = ("put", "get")
    value = None

    def step(self, action):
        if action == "put":
            if random.random() < 0.1:
                return 503
            self.value = str(uuid.uuid4())
        return self.value or 404


class Mock:
    actions = ("put", "get")
    value = None

    def step(self, action):
        if action == "put":
            self.value = None if random.randrange(10) == 0 else str(uuid.uuid4())
            return self.value or 503
        return self.value or 404
