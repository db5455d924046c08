from hare_core import Model


class MyModel(Model):
    def __init__(self, document, seed, budget=1):
        super().__init__(document, seed)
        self.budget, self.rejects = budget, 0

    def show(self, i):
        return self.rejects < self.budget or self.chance(i) < 0.5

    def observe(self, i, accepted):
        self.rejects = 0 if accepted else self.rejects + 1
