"""Each method's update as a plain, slow calculation, a transition at a time, from its equations.

It shares no code with the agents. A network is a dict of weights, and the optimiser is torch.optim.Adam.
"""

import copy
import math

import torch
from torch.distributions import Normal, TanhTransform, TransformedDistribution


class Net(dict):
    def __init__(self, module, rate=None):
        super().__init__({k: v.detach().clone().requires_grad_(bool(rate)) for k, v in module.named_parameters()})
        self.adam = torch.optim.Adam(self.values(), rate) if rate else None

    def layer(self, name, x):
        return self[f"{name}.weight"] @ x + self[f"{name}.bias"]

    def hidden(self, x, prefix="", activation=torch.relu):
        return activation(self.layer(prefix + "second", activation(self.layer(prefix + "first", x))))

    def mlp(self, x, prefix=""):
        return self.layer(prefix + "output", self.hidden(x, prefix))

    def pi(self, s):
        return torch.tanh(self.mlp(s))

    def critic_hidden(self, s, a):
        joined = torch.cat([self["second.weight"], self["action_weight"].T], 1)
        return torch.relu(joined @ torch.cat([torch.relu(self.layer("first", s)), a]) + self["second.bias"])

    def q(self, s, a):
        return self.layer("output", self.critic_hidden(s, a)).squeeze()

    def twins(self, s, a):
        return [self.mlp(torch.cat([s, a]), prefix)[0] for prefix in ("q1.", "q2.")]

    def descend(self, loss):
        self.adam.zero_grad()
        loss.backward(inputs=list(self.values()))
        self.adam.step()

    def follow(self, other, tau):
        for name in self:
            self[name] = (1 - tau) * self[name] + tau * other[name].detach()


def mean(terms):
    terms = list(terms)
    return sum(terms) / len(terms)


def rows(batch):
    """(s, a, r, s', discount) for each transition."""
    return list(zip(*batch[:5], strict=True))


def kl(a, b):
    return sum(x * torch.log(x / y) for x, y in zip(a, b, strict=True))


def js(a, b):
    return kl(a, (a + b) / 2) / 2 + kl(b, (a + b) / 2) / 2


def contrast(query, pairs):
    qualities = [torch.exp(js(positive, negative)) for positive, negative in pairs]
    return sum(
        quality / sum(qualities) * (torch.exp(js(positive, query)) - torch.exp(js(negative, query)))
        for quality, (positive, negative) in zip(qualities, pairs, strict=True)
    )


def embed(hidden, kind):
    """Ten units to four numbers."""
    means = torch.stack([hidden[0:3].mean(), hidden[3:5].mean(), hidden[5:8].mean(), hidden[8:10].mean()])
    if kind == "l1":
        return (means + 1e-6) / (means + 1e-6).sum()
    if kind == "standardised":
        means = (means - means.mean()) / torch.sqrt(means.var(correction=0) + 1e-6)
    return torch.exp(means) / torch.exp(means).sum()


class Reference:
    def __init__(self, agent):
        self.settings = settings = agent.settings
        self.streams = copy.deepcopy(agent.streams)
        self.nets = {
            "actor": Net(agent.actor, settings.actor_lr),
            "critic": Net(agent.critic, settings.critic_lr),
        }
        for name in "target_actor", "target_critic", "target_value":
            if hasattr(agent, name):
                self.nets[name] = Net(getattr(agent, name))
        if hasattr(agent, "value"):
            self.nets["value"] = Net(agent.value, settings.critic_lr)
        vars(self).update(self.nets)

    def normal(self, *shape):
        return torch.tensor(self.streams.updates.standard_normal(shape, dtype="float32")).double()

    def follow(self):
        self.target_actor.follow(self.actor, self.settings.tau)
        self.target_critic.follow(self.critic, self.settings.tau)


class DDPG(Reference):
    def y(self, r, s2, discount):
        return r + discount * self.target_critic.q(s2, self.target_actor.pi(s2))

    def td_loss(self, critic, batch):
        return mean((self.y(r, s2, d) - critic.q(s, a)) ** 2 for s, a, r, s2, d in rows(batch))

    def policy_loss(self, actor, batch):
        return -mean(self.critic.q(s, actor.pi(s)) for s in batch.observations)

    def update(self, batch):
        self.critic.descend(self.td_loss(self.critic, batch))
        self.actor.descend(self.policy_loss(self.actor, batch))
        self.follow()


class Contrastive(DDPG):
    def __init__(self, agent, method):
        super().__init__(agent)
        everything = {"instance-actor", "parallel-actor", "instance-critic", "parallel-critic"}
        self.parts = everything if method == "combined" else {method}
        self.peer_actors = [Net(peer, self.settings.actor_lr) for peer in agent.peer_actors]
        self.peer_critics = [Net(peer, self.settings.critic_lr) for peer in agent.peer_critics]
        assert len(self.peer_actors) == self.settings.num_keys * ("parallel-actor" in self.parts)
        assert len(self.peer_critics) == self.settings.num_keys * ("parallel-critic" in self.parts)

    def of_actor(self, actor, row):
        return embed(actor.hidden(row[0]), self.settings.embedding)

    def of_critic(self, critic, row):
        return embed(critic.critic_hidden(row[0], row[1]), self.settings.embedding)

    @torch.no_grad()
    def pairs(self, batch):
        """For each of the four parts, for each row, its (positive, negative) pairs."""
        size, n = self.settings.batch_size, self.settings.num_keys
        sampled, recent = rows(batch), rows(batch.recent)
        lottery = self.normal(n, size) if getattr(self.settings, "ranker", "") == "random" else None

        def instance(encode, target, i):
            return [(encode(target, recent[m * size + i]), encode(target, sampled[i])) for m in range(n)]

        def parallel(encode, peers, badness, i):
            row = recent[-size:][i]
            scores = [badness(peer, *row) for peer in peers] if lottery is None else list(lottery[:, i])
            best = scores.index(min(scores))
            return [(encode(peers[best], row), encode(peers[m], row)) for m in range(n) if m != best]

        def low_q(peer, s, *_):
            return -self.critic.q(s, peer.pi(s))

        def error(peer, s, a, r, s2, d):
            return (self.y(r, s2, d) - peer.q(s, a)) ** 2

        makers = {
            "instance-actor": lambda i: instance(self.of_actor, self.target_actor, i),
            "instance-critic": lambda i: instance(self.of_critic, self.target_critic, i),
            "parallel-actor": lambda i: parallel(self.of_actor, self.peer_actors, low_q, i),
            "parallel-critic": lambda i: parallel(self.of_critic, self.peer_critics, error, i),
        }
        return {part: [makers[part](i) for i in range(size)] for part in self.parts}

    def term(self, side, batch, pairs):
        encode, network = (self.of_actor, self.actor) if side == "actor" else (self.of_critic, self.critic)
        return self.settings.beta * sum(
            mean(contrast(encode(network, row), pairs[part][i]) for i, row in enumerate(rows(batch)))
            for part in self.parts
            if part.endswith(side)
        )

    def update(self, batch):
        pairs = self.pairs(batch)
        self.critic.descend(self.td_loss(self.critic, batch) + self.term("critic", batch, pairs))
        self.actor.descend(self.policy_loss(self.actor, batch) + self.term("actor", batch, pairs))
        for peer in self.peer_critics:
            peer.descend(self.td_loss(peer, batch))
        for peer in self.peer_actors:
            peer.descend(self.policy_loss(peer, batch))
        self.follow()


class D4PG(Reference):
    def update(self, batch):
        low, high, count = self.settings.value_min, self.settings.value_max, self.settings.atoms
        gap = (high - low) / (count - 1)
        z = [low + gap * i for i in range(count)]

        def cross_entropy(s, a, r, s2, discount):
            after = self.target_critic.q(s2, self.target_actor.pi(s2)).softmax(0)
            moved = [min(high, max(low, float(r + discount * atom))) for atom in z]
            target = [sum(p * max(0, 1 - abs(m - atom) / gap) for p, m in zip(after, moved, strict=True)) for atom in z]
            return -sum(t * torch.log(p) for t, p in zip(target, self.critic.q(s, a).softmax(0), strict=True))

        def expected(s):
            return sum(p * atom for p, atom in zip(self.critic.q(s, self.actor.pi(s)).softmax(0), z, strict=True))

        self.critic.descend(mean(cross_entropy(*row) for row in rows(batch)))
        self.actor.descend(-mean(expected(s) for s in batch.observations))
        self.follow()


class TD3(Reference):
    count = 0

    def update(self, batch):
        self.count += 1
        errors = []
        for (s, a, r, s2, discount), draw in zip(rows(batch), self.normal(*batch.actions.shape), strict=True):
            noise = torch.clip(self.settings.target_noise * draw, -0.5, 0.5)
            y = r + discount * min(self.target_critic.twins(s2, torch.clip(self.target_actor.pi(s2) + noise, -1, 1)))
            errors.append(sum((q - y) ** 2 for q in self.critic.twins(s, a)))
        self.critic.descend(mean(errors))
        if self.count % 2 == 0:
            self.actor.descend(-mean(self.critic.twins(s, self.actor.pi(s))[0] for s in batch.observations))
            self.follow()


class SAC(Reference):
    def __init__(self, agent):
        super().__init__(agent)
        self.log_alpha = torch.zeros((), dtype=torch.float64, requires_grad=True)
        self.alpha_adam = torch.optim.Adam([self.log_alpha], self.settings.actor_lr)

    def update(self, batch):
        alpha = math.exp(self.log_alpha.item()) if self.settings.learn_temperature else 0.1
        self.critic.descend(
            mean(
                sum((q - r - discount * self.target_value.mlp(s2)[0]) ** 2 for q in self.critic.twins(s, a))
                for s, a, r, s2, discount in rows(batch)
            )
        )
        log_pis, lower_qs = [], []
        for s, draw in zip(batch.observations, self.normal(*batch.actions.shape), strict=True):
            mu, log_sigma = self.actor.mlp(s).view(2, -1)
            sigma = torch.clip(log_sigma, -20, 2).exp()
            squash = TanhTransform(cache_size=1)
            action = squash(mu + sigma * draw)
            log_pis.append(TransformedDistribution(Normal(mu, sigma), [squash]).log_prob(action).sum())
            lower_qs.append(min(self.critic.twins(s, action)))
        pairs = list(zip(lower_qs, log_pis, strict=True))
        self.actor.descend(mean(alpha * log_pi - q for q, log_pi in pairs))
        self.value.descend(
            mean(
                (self.value.mlp(s)[0] - (q.item() - alpha * log_pi.item())) ** 2
                for s, (q, log_pi) in zip(batch.observations, pairs, strict=True)
            )
        )
        self.target_value.follow(self.value, self.settings.tau)
        if self.settings.learn_temperature:
            self.alpha_adam.zero_grad()
            (-self.log_alpha * (mean(log_pis).item() - batch.actions.shape[1])).backward()
            self.alpha_adam.step()


class PolicyGradient(Reference):
    def __init__(self, agent, method):
        super().__init__(agent)
        self.ppo = method == "ppo"
        self.clipped = 0

    def policy(self, s):
        mu = torch.tanh(self.actor.layer("output", self.actor.hidden(s, activation=torch.tanh)))
        return Normal(mu, self.actor["log_std"].exp())

    def v(self, s):
        return self.critic.mlp(s)[0]

    @torch.no_grad()
    def advantage(self, b, t, e):
        """PPO: a weighted sum of TD errors. A2C: the discounted return to the rollout's end, less V."""
        total, weight = 0.0, 1.0
        for u in range(t, len(b.rewards)):
            after = b.discounts[u, e] * self.v(b.next_observations[u, e])
            last = u == len(b.rewards) - 1 or not b.continues[u, e]
            if self.ppo:
                total += weight * (b.rewards[u, e] + after - self.v(b.observations[u, e]))
            else:
                total += weight * (b.rewards[u, e] + (after if last else 0))
            if last:
                return total if self.ppo else total - self.v(b.observations[t, e])
            weight *= b.discounts[u, e] * (0.95 if self.ppo else 1)

    def update(self, b):
        places = [(t, e) for t in range(b.rewards.shape[0]) for e in range(b.rewards.shape[1])]
        s, a = [b.observations[p] for p in places], [b.actions[p] for p in places]
        advantages = torch.stack([self.advantage(b, *p) for p in places])
        returns = [self.v(s[i]).item() + advantages[i] for i in range(len(s))]
        old = [self.policy(s[i]).log_prob(a[i]).sum().item() for i in range(len(s))]
        if self.ppo:
            advantages = (advantages - advantages.mean()) / advantages.std(correction=0)

        def gain(i):
            log_pi = self.policy(s[i]).log_prob(a[i]).sum()
            if not self.ppo:
                return log_pi * advantages[i] + 1e-3 * self.policy(s[i]).entropy().sum()
            ratio = torch.exp(log_pi - old[i])
            self.clipped += not 0.8 < ratio < 1.2
            return min(ratio * advantages[i], torch.clip(ratio, 0.8, 1.2) * advantages[i])

        size = self.settings.batch_size
        for _ in range(self.settings.epochs):
            order = self.streams.sampling.permutation(len(s))
            for start in range(0, len(s), size):
                chosen = order[start : start + size]
                self.critic.descend(mean((self.v(s[i]) - returns[i]) ** 2 for i in chosen))
                self.actor.descend(-mean(gain(i) for i in chosen))


def reference_for(method, agent):
    if method in ("a2c", "ppo"):
        return PolicyGradient(agent, method)
    simple = {"ddpg": DDPG, "d4pg": D4PG, "td3": TD3, "sac": SAC}
    return simple[method](agent) if method in simple else Contrastive(agent, method)
