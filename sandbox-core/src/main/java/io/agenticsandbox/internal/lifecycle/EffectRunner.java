package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.internal.lifecycle.model.Effect;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the effects of a committed transition. If one effect fails, the others still run. */
record EffectRunner(Registry registry, MachineStopper stopper, DeadlineTimers timers)
        implements SandboxController.Observer {
    private static final Logger LOG = LoggerFactory.getLogger(EffectRunner.class);

    @Override
    public void changed(SandboxController sandbox, List<Effect> effects) {
        for (Effect effect : effects) {
            try {
                run(sandbox, effect);
            } catch (RuntimeException e) {
                LOG.warn("A change of {} is stored, but a step after it failed: {}", sandbox.id(), e.toString());
            }
        }
        // A lease or a preserved descendant also moves the deadlines of its ancestors.
        for (SandboxController member = sandbox; member != null; member = member.parent()) {
            timers.update(member);
        }
    }

    @SuppressWarnings("IfChainToSwitch") // A switch on types is slow to link, and would delay a server's first call.
    private void run(SandboxController sandbox, Effect effect) {
        if (effect instanceof Effect.Publish publish) {
            sandbox.events().event(publish.details());
        } else if (effect instanceof Effect.ReleaseState release) {
            sandbox.savedStates.release(release.state());
        } else if (effect instanceof Effect.TearDown tearDown) {
            registry.removeInBackground(sandbox, () -> stopper.tearDown(sandbox, tearDown.reason()));
            registry.forget(sandbox, tearDown.reason());
        }
    }
}
